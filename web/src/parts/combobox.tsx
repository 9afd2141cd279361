import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";

const MAX_SHOWN = 12;

interface ComboboxProps {
  label: string;
  placeholder: string;
  value: string;
  completions: string[];
  onInput: (text: string) => void;
  /** A completion was chosen, or Enter was pressed on what is typed. */
  onChoose: (text: string) => void;
  onFocus?: () => void;
}

/** A text field that offers the completions which contain each typed word. */
export function Combobox({
  label,
  placeholder,
  value,
  completions,
  onInput,
  onChoose,
  onFocus,
}: ComboboxProps): JSX.Element {
  const id = useId();
  const [isOpen, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const words = completions.includes(value) ? [] : value.toLowerCase().split(/[\s"]+/);
  const matches = completions.filter((text) => words.every((word) => text.toLowerCase().includes(word)));
  const shown = isOpen ? matches.slice(0, MAX_SHOWN) : [];

  const reset = (open: boolean): void => {
    setOpen(open);
    setActive(-1);
  };
  const choose = (text: string): void => {
    reset(false);
    onChoose(text);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "ArrowDown" && !isOpen) reset(true);
    else if (event.key === "ArrowDown") setActive(Math.min(active + 1, shown.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, -1));
    else if (event.key === "Enter") choose(shown[active] ?? value);
    else if (event.key === "Escape") reset(false);
    else return;
    event.preventDefault();
  };
  return (
    <div class="combobox">
      <input
        role="combobox"
        aria-label={label}
        aria-autocomplete="list"
        aria-controls={id}
        aria-expanded={shown.length > 0}
        aria-activedescendant={shown[active] && `${id}-${active}`}
        placeholder={placeholder}
        spellcheck={false}
        autocomplete="off"
        value={value}
        onInput={(event) => {
          reset(true);
          onInput(event.currentTarget.value);
        }}
        onFocus={() => {
          reset(true);
          onFocus?.();
        }}
        onClick={() => setOpen(true)}
        onBlur={() => reset(false)}
        onKeyDown={onKeyDown}
      />
      <ul
        id={id}
        class="popup"
        role="listbox"
        aria-label={`${label}: completions`}
        hidden={!shown.length}
        onMouseDown={(event) => event.preventDefault()}
      >
        {shown.map((text, index) => (
          <li
            key={text}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === active}
            onClick={() => choose(text)}
          >
            {text}
          </li>
        ))}
      </ul>
    </div>
  );
}
