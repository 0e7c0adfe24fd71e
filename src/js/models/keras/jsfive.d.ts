// What is used of jsfive, which has no types. Its version is pinned, since `_dataobjects` is not public.
declare module "jsfive" {
  export class Group {
    readonly keys: string[];
    readonly attrs: Record<string, unknown>;
    get(path: string): Group | Dataset;
  }

  export class File extends Group {
    constructor(bytes: ArrayBufferLike);
  }

  export class Dataset {
    readonly name: string;
    readonly shape: number[];
    /** As NumPy writes it, such as "<f4". */
    readonly dtype: string;
    readonly value: number[];
    readonly _dataobjects: {
      find_msg_type(type: number): Map<"offset_to_message", number>[];
      _get_data_message_properties(
        at?: number,
      ): [version: number, rank: number, layout: number, at: number];
    };
  }
}
