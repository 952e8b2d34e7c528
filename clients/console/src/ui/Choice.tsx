interface Props<Option> {
  label: string;
  options: Option[];
  value: Option;
  onChange: (option: Option) => void;
}

/** A row of buttons, of which one is pressed. */
export function Choice<Option extends string>({ label, options, value, onChange }: Props<Option>) {
  return (
    <fieldset className="choice" aria-label={label}>
      {options.map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {option}
        </button>
      ))}
    </fieldset>
  );
}
