// Saving recorded bytes as a file. The browser is never told their type, so it downloads them and renders nothing.

import { h } from "../base/dom.js";

const LONGEST_NAME = 120;
// Folders, what Windows forbids, and characters that hide or reverse part of a name.
const UNFIT = /[/\\:*?"<>|\p{Cc}\p{Cf}\p{Cs}]/gu;
// For the types whose subtype is not the usual ending.
const ENDINGS = { jpeg: "jpg", mpeg: "mp3", plain: "txt", markdown: "md", "svg+xml": "svg", "x-wav": "wav", quicktime: "mov", "octet-stream": "bin" };

/** Takes either alphabet, with or without padding and line ends. Throws if it is not base64. */
export function fromBase64(text) {
  const binary = atob(standardBase64(text));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

export const standardBase64 = (text) => text.replaceAll("-", "+").replaceAll("_", "/").replace(/[\s=]/g, "");

/** A recorded name, made fit for a disk. One without an ending gets that of its media type. */
export function fileName(name, type, fallback) {
  const plain = name.split(/[/\\]/).at(-1).trim().replace(UNFIT, "_").replace(/^[.\s-]+|[.\s]+$/g, "") || fallback;
  const subtype = type.split("/")[1] ?? "";
  const ending = Object.hasOwn(ENDINGS, subtype) ? ENDINGS[subtype] : /^[a-z0-9]{2,5}$/.test(subtype) ? subtype : "bin";
  const [, stem, own] = /^(.*?)(\.[a-z][a-z0-9]{0,7}|\.7z|\.3gp)?$/is.exec(plain);
  return [...stem].slice(0, LONGEST_NAME).join("") + (own ?? `.${ending}`);
}

/** `content` gives bytes, a blob or text, or a promise of them. */
export function saveButton(name, content) {
  const button = h("button.more.save", { type: "button", title: `Save as ${name}`, onclick }, "Save");
  async function onclick() {
    try {
      const address = URL.createObjectURL(new Blob([await content()], { type: "application/octet-stream" }));
      h("a", { href: address, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(address), 60_000);
    } catch (error) {
      const why = error.name === "InvalidCharacterError" ? "It is not valid base64." : error.message;
      button.replaceWith(h("span.unsaved", { role: "alert" }, `Not saved. ${why}`));
    }
  }
  return button;
}
