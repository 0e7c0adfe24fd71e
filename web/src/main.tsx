import "./theme.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { followAddress, start } from "./state/documents.ts";

await start();
window.addEventListener("hashchange", followAddress);
render(<App />, document.getElementById("app")!);
