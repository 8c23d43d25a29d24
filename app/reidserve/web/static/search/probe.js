import { camera, count, identity } from "../core/format.js";
import { preview, thumbnail } from "../ui/pictures.js";

/** Who is searched for: local files, or a stored image. Confirming stores the first file. */
export class Probe {
  constructor(gallery, files, stored = null) {
    this.gallery = gallery;
    this.files = files;
    this.stored = stored;
  }

  get title() {
    if (!this.files.length) return `${identity(this.stored)} · ${camera(this.stored)}`;
    return this.files.length > 1 ? count(this.files.length, "shot") : this.files[0].name;
  }

  pictures() {
    return this.files.length ? this.files.map(preview) : [thumbnail(this.gallery, this.stored.id)];
  }

  /** Once it is stored it goes by its id, or it would find itself and be stored twice. */
  toSearch() {
    return this.stored ? { image_id: this.stored.id } : { files: this.files };
  }

  toConfirm() {
    return this.stored ? this.toSearch() : { files: this.files[0] };
  }
}
