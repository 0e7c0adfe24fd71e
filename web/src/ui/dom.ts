// Small services of the browser.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export function download(name: string, content: BlobPart, type = ""): void {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A colour of theme.css as it is now, for a canvas. */
export function themeColour(name: string): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * Gives a ref for a container. When the control in it that has the focus is removed, the focus goes to
 * the first element that matches `heir`, and not back to the top of the page.
 */
export function useKeptFocus(heir: string): RefObject<HTMLElement | null> {
  const container = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const element = container.current!;
    let focused: Element | undefined;
    const note = ({ target }: Event) => {
      focused = element.contains(target as Element) ? (target as Element) : undefined;
    };
    const observer = new MutationObserver(() => {
      if (!focused || focused.isConnected || document.activeElement !== document.body) return;
      element.querySelector<HTMLElement>(heir)?.focus();
    });
    document.addEventListener("focusin", note);
    observer.observe(element, { childList: true, subtree: true });
    return () => {
      document.removeEventListener("focusin", note);
      observer.disconnect();
    };
  }, [heir]);
  return container;
}

/** The size of an element, which is 0 by 0 while it is hidden. */
export function useSize(element: RefObject<Element | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setSize({ width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) }),
    );
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
