import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * Gives a ref for a scroller, which stays at its end as it or its one child changes size, unless the
 * user has scrolled up. A new `alarm` takes it back to the end even then.
 */
export function useFollowedEnd(alarm: unknown): RefObject<HTMLDivElement | null> {
  const scroller = useRef<HTMLDivElement>(null);
  const pinnedAt = useRef(0);

  function follow(): void {
    const element = scroller.current;
    if (!element) return;
    const isAtEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 1;
    const isFollowing = isAtEnd || element.scrollTop >= pinnedAt.current - 1;
    // As old lines go, anchoring scrolls up, which would pass for the user's doing.
    element.style.overflowAnchor = isFollowing ? "none" : "auto";
    if (!isFollowing) return;
    element.scrollTop = element.scrollHeight;
    pinnedAt.current = element.scrollTop;
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    observer.observe(scroller.current!);
    observer.observe(scroller.current!.firstElementChild!);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (alarm) pinnedAt.current = 0;
  }, [alarm]);
  useLayoutEffect(follow);
  return scroller;
}
