import { call, galleryPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { go, link } from "../core/routes.js";
import { field, input, select } from "../ui/controls.js";
import { dropzone } from "../ui/dropzone.js";
import { importSummary } from "../ui/import-summary.js";
import { card, muted } from "../ui/layout.js";
import { skippedFiles } from "../ui/skipped.js";
import { failure, notice, progress } from "../ui/states.js";
import { warnedFiles } from "../ui/warnings.js";

const FILES_A_REQUEST = 8;
const LABEL_SOURCES = [
  ["auto", "From a sheet, else from the paths (auto)"],
  ["paths", "From the paths, ignoring any sheet (paths)"],
  ["none", "Leave every image unlabelled (none)"],
];
const BOX_FORMATS = [
  ["", "As the sheet’s headings say"],
  ["none", "Ignore them: the files are crops (none)"],
  ["xyxy", "Left, top, right, bottom (xyxy)"],
  ["xywh", "Left, top, width, height (xywh)"],
  ["cxcywh", "Centre, width, height (cxcywh)"],
  ...["xyxy", "xywh", "cxcywh"].map((name) => [`${name}n`, `In shares of the frame (${name}n)`]),
];
const STORED_IMAGES = [
  ["false", "Keep what they have"],
  ["true", "Take this archive’s labels (relabel)"],
];
const RUNS = [
  ["", "Import it"],
  ["dry", "Only show how it would be read"],
];

export function addPage(gallery) {
  return h("div", { class: "columns" }, archiveCard(gallery.name), imagesCard(gallery));
}

/** A card whose drop zone calls `send` with the files, the fields and a way to report. */
function intake({ title, about, fields, drop, kinds }, send) {
  const options = h("fieldset", { class: "stack" }, fields);
  const status = h("div", { class: "stack", role: "status" });
  const report = (...nodes) => fill(status, nodes);
  let queue = Promise.resolve(); // Files that are dropped meanwhile wait their turn.
  function take(files) {
    const chosen = Object.fromEntries([...options.elements].map((each) => [each.name, each.value]));
    queue = queue.then(() => send(files, chosen, report)).catch((error) => report(failure(error)));
  }
  return card(title, muted(about), options, dropzone(drop, kinds, take), status);
}

function archiveCard(gallery) {
  const pattern = input("pattern", { placeholder: "{camera}/{identity}/{track}/*" });
  const times = input("time_format", { placeholder: "%d/%m/%Y %H:%M" });
  const rare = [
    field("Stored images", select("relabel", STORED_IMAGES), "For an archive imported before."),
    field("Time format", times, "Only for times that are neither ISO 8601 nor Unix time."),
    field("Box format", select("box_format", BOX_FORMATS)),
    field("Encoding", input("encoding", { placeholder: "cp850" }), "Of names that are not UTF-8."),
    field("Sheet encoding", input("sheet_encoding", { placeholder: "cp1252" })),
  ];
  const texts = {
    title: "Import an archive",
    about: "One folder per person, a benchmark’s layout, or images with a CSV or .xlsx sheet.",
    fields: [
      field("Labels", select("labels", LABEL_SOURCES)),
      field("Pattern", pattern, "Optional. Says what each folder of a path stands for."),
      field("When dropped", select("run", RUNS)),
      h("details", {}, h("summary", {}, "More options"), h("div", { class: "stack" }, rare)),
    ],
    drop: "Drop an archive, or choose one",
    kinds: "A zip or tar. Importing it again makes no duplicates.",
  };
  return intake(texts, async ([file, ...others], { run, ...chosen }, report) => {
    if (others.length) {
      throw new Error("Drop one archive at a time. Loose images go in “Add images”.");
    }
    report(muted(`Sending ${file.name}…`), progress("Sending"));
    const form = { file, ...chosen };
    if (run === "dry") {
      const summary = await call("POST", galleryPath(gallery, "imports", "dry-run"), { form });
      report(h("h3", {}, "Nothing was stored. An import would give:"), importSummary(summary));
    } else {
      go("job", { id: (await call("POST", galleryPath(gallery, "imports"), { form })).job_id });
    }
  });
}

function imagesCard({ name: gallery, recount }) {
  const texts = {
    title: "Add images",
    about: "Crops that each show one person. The labels apply to all that you drop next.",
    fields: [
      field("Person", input("identity"), "Optional. Training reads only images that have one."),
      field("Camera", input("camera"), "Optional. Filters and validation use it."),
    ],
    drop: "Drop images, or choose them",
    kinds: "JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF or PPM.",
  };
  return intake(texts, async (files, labels, report) => {
    const receipts = [];
    let broken = null;
    try {
      while (receipts.length < files.length) {
        const done = receipts.length;
        report(muted(`${done} of ${files.length} sent…`), progress("Adding", done / files.length));
        const form = { files: files.slice(done, done + FILES_A_REQUEST), ...labels };
        receipts.push(...(await call("POST", galleryPath(gallery, "images"), { form })).items);
      }
      await recount();
    } catch (error) {
      broken = failure(error);
    }
    const refused = receipts.filter((receipt) => receipt.error);
    const stored = receipts.length - refused.length;
    const browse = h("a", { href: link("images", { gallery }) }, "Browse");
    report(
      stored > 0 && notice("good", h("p", {}, `Added ${count(stored, "image")}. `, browse)),
      broken,
      skippedFiles(refused.map(({ filename, error }) => ({ path: filename, reason: error }))),
      warnedFiles(receipts),
    );
  });
}
