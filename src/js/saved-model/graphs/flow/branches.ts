// Gathers the nodes that one predicate guards into branches. They cannot always be one branch: the
// gradient of a `cond` takes values from inside it, and also needs what was made of its result.
import { inOrder, isControl, nameOf, variantOf } from "../definition.js";
import { type Guarded, Guards, predicateOf, sideOf } from "./guards.js";
import type { Origins } from "./origins.js";
import type { Block, Sides, Step, Unit } from "./steps.js";

/** What becomes one step: a unit, or the members of a branch. */
interface Group {
  readonly predicate: string | undefined;
  readonly members: Guarded[];
  readonly after: Set<Group>;
  /** The edges of its members that are used outside it. */
  readonly exports: Set<string>;
}

/** The units of one block, or of one side of a branch, which share `depth` literals. */
class Level {
  readonly #byName: Map<string, Guarded>;
  readonly #groups = new Map<Guarded | undefined, Group>();

  constructor(
    readonly units: readonly Guarded[],
    readonly depth: number,
  ) {
    this.#byName = new Map(units.map((unit) => [unit.name, unit]));
  }

  #predicate({ guard }: Guarded): string | undefined {
    return guard.length > this.depth ? predicateOf(guard[this.depth]) : undefined;
  }

  /** Whether it is the result of a branch of this level, and so on neither side. */
  #isResult(unit: Guarded): boolean {
    return "arms" in unit && unit.guard.length === this.depth + 1;
  }

  #maker(edge: string): Guarded | undefined {
    return this.#byName.get(nameOf(edge));
  }

  /** The edges that must have values before a unit can run, or its branch be chosen. */
  #needs(unit: Guarded): readonly string[] {
    const predicate = this.#predicate(unit);
    const inner = unit.guard.slice(this.depth + 1).map(predicateOf);
    return predicate === undefined ? unit.inputs : [...unit.inputs, predicate, ...inner];
  }

  /**
   * A unit's stage is the most times that a path from it to the end leaves a branch. Units of one
   * predicate and stage can be one branch, since no path leaves them and comes back.
   */
  #stages(): Map<Guarded, number> {
    const stages = new Map<Guarded, number>();
    for (const unit of [...this.units].reverse()) {
      const stage = stages.get(unit) ?? 0;
      for (const edge of this.#needs(unit)) {
        const maker = this.#maker(edge);
        if (!maker) continue;
        const predicate = this.#predicate(maker);
        const leaves =
          predicate !== undefined && (predicate !== this.#predicate(unit) || this.#isResult(maker));
        stages.set(maker, Math.max(stages.get(maker) ?? 0, stage + Number(leaves)));
      }
    }
    return stages;
  }

  #group(): void {
    const stages = this.#stages();
    const branches = new Map<string, Group>();
    for (const unit of this.units) {
      const predicate = this.#predicate(unit);
      const key = `${stages.get(unit) ?? 0} ${predicate}`;
      const known = predicate === undefined ? undefined : branches.get(key);
      const group = known ?? { predicate, members: [], after: new Set(), exports: new Set() };
      if (predicate !== undefined) branches.set(key, group);
      group.members.push(unit);
      this.#groups.set(unit, group);
    }
  }

  /** `wanted` are the edges that are used after the level. */
  steps(wanted: Iterable<string>): Step[] {
    this.#group();
    const use = (edge: string, user?: Group) => {
      const source = this.#groups.get(this.#maker(edge));
      if (!source || source === user) return;
      user?.after.add(source);
      if (!isControl(edge)) source.exports.add(edge);
    };
    for (const edge of wanted) use(edge);
    for (const unit of this.units) {
      for (const edge of this.#needs(unit)) use(edge, this.#groups.get(unit));
    }
    return inOrder([...this.#groups.values()], (group) => [...group.after]).flatMap((group) =>
      group.predicate === undefined
        ? (group.members[0] as Unit).step
        : this.#branch(group, group.predicate),
    );
  }

  #branch({ members, exports: used }: Group, predicate: string): Step[] {
    const constants: Step[] = [];
    const exports = new Map<string, Sides<string | undefined>>();
    for (const edge of used) {
      const maker = this.#maker(edge)!;
      if ("arms" in maker && this.#isResult(maker)) {
        const output = edge.slice(maker.name.length);
        exports.set(edge, [maker.arms[0] + output, maker.arms[1] + output]);
      } else if ("step" in maker && maker.step.kind === "node" && maker.step.def.op === "Const") {
        // Made again outside, where it is still known to be a constant.
        constants.push({ kind: "node", def: variantOf(maker.step.def, { inputs: [] }) });
      } else {
        exports.set(edge, sideOf(maker.guard[this.depth]) ? [undefined, edge] : [edge, undefined]);
      }
    }
    const side = (index: number) => {
      const units = members.filter(
        (unit) => !this.#isResult(unit) && sideOf(unit.guard[this.depth]) === index,
      );
      const wanted = [...exports.values()].flatMap((edges) => edges[index] ?? []);
      return new Level(units, this.depth + 1).steps(wanted);
    };
    const writes = [...new Set(members.flatMap((unit) => ("step" in unit ? unit.writes : [])))];
    return [
      ...constants,
      { kind: "branch", predicate, sides: [side(0), side(1)], exports, writes },
    ];
  }
}

/** The steps that run `units`, which are in order and in one frame, and give the edges `wanted`. */
export function blockOf(
  units: readonly Unit[],
  wanted: readonly string[],
  origins: Origins,
): Block {
  const guards = new Guards(units, origins);
  const results = wanted.map((edge) => guards.require(edge));
  return { steps: new Level(guards.guarded, 0).steps(results), results };
}
