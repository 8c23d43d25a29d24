import { call, galleryPath, get, may } from "../core/api.js";
import { count } from "../core/format.js";
import { go, link } from "../core/routes.js";
import { button, field, input } from "../ui/controls.js";
import { ask, askToDelete } from "../ui/dialog.js";
import { reportErased } from "../ui/erased.js";
import { imageGrid } from "../ui/image-grid.js";
import { heading, linkButton } from "../ui/layout.js";
import { toast } from "../ui/states.js";

export async function personPage({ name: gallery }, { name }) {
  const path = galleryPath(gallery, "identities", name);
  const person = await get(path);
  const images = count(person.image_count, "image");

  function rename() {
    const merging = "If someone has this name already, the two become one person.";
    ask("Rename", {
      fields: field("Name", input("name", { value: name, required: true }), merging),
      action: "Rename",
      async submit(data) {
        const renamed = await call("PATCH", path, { json: { name: data.get("name") } });
        const merged = renamed.image_count > person.image_count;
        toast(`${merged ? "Merged into" : "Renamed to"} ${renamed.name}`);
        go("person", { gallery, name: renamed.name });
      },
    });
  }
  function remove() {
    askToDelete(`Delete ${name}?`, `This person goes with their ${images}.`, async () => {
      reportErased(name, await call("DELETE", path));
      go("people", { gallery });
    });
  }
  const search = link("search", { gallery, image: person.cover_image_id });
  const actions = [
    linkButton("Search for this person", search, "primary"),
    may("write") && button("Rename", rename),
    may("write") && button("Delete person", remove, { class: "danger" }),
  ];
  return [
    heading(person.name, { about: images, actions, level: "h2" }),
    imageGrid(gallery, { identity: name }),
  ];
}
