// Shows the page that the address names.

import { hasKey, may, signOut } from "./core/api.js";
import { h } from "./core/dom.js";
import { currentRoute, link } from "./core/routes.js";
import { addPage } from "./pages/add.js";
import { confirmationsPage } from "./pages/confirmations.js";
import { galleriesPage } from "./pages/galleries.js";
import { inGallery } from "./pages/gallery.js";
import { imagesPage } from "./pages/images.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { modelsPage } from "./pages/models.js";
import { peoplePage } from "./pages/people.js";
import { personPage } from "./pages/person.js";
import { searchPage } from "./pages/search.js";
import { signInPage } from "./pages/sign-in.js";
import { trainPage } from "./pages/train.js";
import { heading } from "./ui/layout.js";
import { empty, failure, loading } from "./ui/states.js";

// Each page, and the entry of the main menu that it lies under. A page takes the address's
// parameters and a signal that fires when it is left, and gives its nodes.
const PAGES = new Map([
  ["galleries", [galleriesPage, "galleries"]],
  ["people", [inGallery("people", peoplePage), "galleries"]],
  ["person", [inGallery("people", personPage), "galleries"]],
  ["images", [inGallery("images", imagesPage), "galleries"]],
  ["search", [inGallery("search", searchPage), "galleries"]],
  ["add", [inGallery("add", addPage), "galleries"]],
  ["confirmations", [inGallery("confirmations", confirmationsPage), "galleries"]],
  ["train", [trainPage, "train"]],
  ["models", [modelsPage, "models"]],
  ["jobs", [jobsPage, "jobs"]],
  ["job", [jobPage, "jobs"]],
]);

const FOR_WRITERS = ["add", "train"];

const main = document.querySelector("main");
const menu = document.querySelector(".masthead nav");
const leave = document.querySelector("#sign-out");
let visit = new AbortController();

function unknownPage() {
  const home = h("a", { href: link("galleries") }, "Go to the galleries");
  return [heading("Not found"), empty("There is no such page", home)];
}

function forbiddenPage() {
  return [heading("Not allowed"), empty("This key can only search", "Ask an admin for another.")];
}

function pageFor(name) {
  if (!hasKey()) return [signInPage];
  if (FOR_WRITERS.includes(name) && !may("write")) return [forbiddenPage];
  return PAGES.get(name) ?? [unknownPage];
}

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { name, parameters } = currentRoute();
  const [page, section] = pageFor(name);

  menu.hidden = leave.hidden = !hasKey();
  for (const entry of menu.children) {
    entry.ariaCurrent = entry.hash === link(section) || null;
    entry.hidden = entry.hash === link("train") && !may("write");
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  main.replaceChildren(loading());

  let content;
  try {
    content = await page(parameters, signal);
  } catch (error) {
    content = [heading("This page cannot be shown"), failure(error, show)];
  }
  if (signal.aborted) return;
  main.replaceChildren(h("div", { class: "stack page" }, content));
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · reidserve`;
  (main.querySelector("[data-start]") ?? title).focus({ preventScroll: true });
}

leave.addEventListener("click", signOut);
addEventListener("hashchange", show);
// A file that misses a drop zone would otherwise replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
