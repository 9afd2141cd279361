import { createContext, type JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

/** For charts, whose canvases cannot follow the style sheet. */
export const CurrentTheme = createContext<Theme>("light");

const KEY = "heapfleet-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme, unless this browser has chosen the other. It is no part of a link. */
export function useTheme(): [Theme, toggle: () => void] {
  const [isSystemDark, setSystemDark] = useState(prefersDark.matches);
  const [chosen, setChosen] = useState(() => localStorage.getItem(KEY) as Theme | null);
  useEffect(() => {
    prefersDark.onchange = (event) => setSystemDark(event.matches);
  }, []);
  const system = isSystemDark ? "dark" : "light";
  const theme = chosen ?? system;
  document.documentElement.style.colorScheme = theme;
  const toggle = (): void => {
    const next = theme === "dark" ? "light" : "dark";
    if (next === system) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, next);
    setChosen(next === system ? null : next);
  };
  return [theme, toggle];
}

export function ThemeButton({ theme, toggle }: { theme: Theme; toggle: () => void }): JSX.Element {
  const label = `Use the ${theme === "dark" ? "light" : "dark"} theme`;
  return (
    <button class="plain icon" aria-label={label} title={label} onClick={toggle}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
      </svg>
    </button>
  );
}
