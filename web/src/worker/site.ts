// The files of the site, whose address a worker is told by the page.
let site = "";

/** `url` is that of the page. */
export function setSite(url: string): void {
  site = url;
}

export const inSite = (path: string): URL => new URL(path, site);

export async function fetchFromSite(path: string): Promise<Response> {
  const response = await fetch(inSite(path));
  if (response.ok) return response;
  throw new Error(`Could not load ${response.url}: status ${response.status}`);
}
