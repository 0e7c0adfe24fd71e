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

/** A disabled button can still have the focus, so that one which disables itself does not drop it. */
export function Button(props: ButtonProps) {
  const { icon: Icon, text, label = text, hint, disabled, onClick } = props;
  return (
    <button
      type="button"
      class={`button ${props.class ?? ""}`}
      aria-disabled={disabled || undefined}
      onClick={disabled ? undefined : onClick}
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
