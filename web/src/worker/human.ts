// The page's counterpart of examples/lib/human.js. It reads what plugins/human.ts copied.
import { fetchFromSite, inSite } from "./site.ts";

export const movenetAddress = (): URL => inSite("human/movenet-lightning.json");

export async function samplePicture(): Promise<ImageBitmap> {
  return createImageBitmap(await (await fetchFromSite("human/sample.jpg")).blob());
}
