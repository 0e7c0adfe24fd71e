import "./theme.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { followAddress, keepOwnDraft, start } from "./state/documents.ts";

await start();
window.addEventListener("hashchange", () => followAddress());
window.addEventListener("storage", keepOwnDraft);
render(<App />, document.getElementById("app")!);
