// A page that is opened from the disk may not start a worker from a file, but it may from a blob.
// hooks.py puts the source of the theme's search worker, as `source`, before this.

if (location.protocol === "file:") {
  window.Worker = class extends Worker {
    constructor() {
      super(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    }
  };
}
