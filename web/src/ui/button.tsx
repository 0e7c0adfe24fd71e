import type { LucideIcon } from "lucide-preact";

interface ButtonProps {
  icon: LucideIcon;
  /** Shown beside the icon where there is room. */
  text?: string;
  /** The name of a button that has no text. */
  label?: string;
  hint?: string;
  class?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function Button({ icon: Icon, text, label = text, hint, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      {...rest}
      class={`button ${rest.class ?? ""}`}
      aria-label={label}
      title={hint ?? label}
    >
      <Icon size={15} aria-hidden />
      {text && <span>{text}</span>}
    </button>
  );
}

interface ChoiceProps<T> {
  label: string;
  options: readonly T[];
  value: T;
  onChange: (value: T) => void;
}

/** A row of buttons, of which one is pressed. */
export function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map((option) => (
        <button
          type="button"
          key={option}
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {option}
        </button>
      ))}
    </fieldset>
  );
}
