import { signIn } from "../core/api.js";
import { h } from "../core/dom.js";
import { field, form } from "../ui/controls.js";
import { card, heading, muted } from "../ui/layout.js";

export function signInPage() {
  const code = (text) => h("code", {}, text);
  const key = h("input", { type: "password", name: "key", required: true, "data-start": true });
  const entry = form({
    fields: field("API key", key),
    action: "Sign in",
    submit: (data) => signIn(data.get("key").trim()),
  });
  const where = muted(
    ["Use a key that you were given, or the server’s own: the file ", code("api-key"), " in the server’s data folder, by default "],
    [code("reid-data/api-key"), ". If the server was started with ", code("REID_API_KEY")],
    ", it is that value. This tab keeps it until you sign out or close the tab.",
  );
  const title = heading("Sign in", { about: "Find a person across your cameras." });
  return h("div", { class: "sign-in" }, card(null, title, entry, where));
}
