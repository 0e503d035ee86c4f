export default function ({ data, parentElement }) {
  const link = parentElement.querySelector("a");
  if (link.download === data.name) return;
  const bytes = Uint8Array.from(atob(data.content), (character) => character.charCodeAt(0));
  Object.assign(link, { href: URL.createObjectURL(new Blob([bytes])), download: data.name, textContent: `Save ${data.name} again` });
  link.click();
}
