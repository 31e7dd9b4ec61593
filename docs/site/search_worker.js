// Changes to the theme's search worker. hooks.py puts its source, as `source`, before this.

const QUERY = 2; // the type of the theme's message that asks for a search

window.Worker = class extends Worker {
  // A page that is opened from the disk may not start a worker from a file, but it may from a blob.
  constructor(address) {
    const blob = () => URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    super(location.protocol === "file:" ? blob() : address);
  }

  // The search reads a dash before a word as "without this word", so it would find no flag.
  postMessage(message) {
    if (message.type !== QUERY) return super.postMessage(message);
    super.postMessage({ ...message, data: message.data.replace(/(^|\s)-+/g, "$1") });
  }
};
