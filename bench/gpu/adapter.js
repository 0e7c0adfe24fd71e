/** The adapter that the engines will get, or null. It stands alone, so that Node can send it to a page. */
export async function describeAdapter() {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return null;
  const { vendor, architecture, device, description, isFallbackAdapter } = adapter.info ?? {};
  const parts = new Set([vendor, architecture, device, description]);
  const name = [...parts].filter(Boolean).join(" ") || "unnamed";
  const software = /swiftshader|llvmpipe|lavapipe|software|basic render/i;
  return { name, isSoftware: isFallbackAdapter || software.test(name) };
}
