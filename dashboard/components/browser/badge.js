// A finding or a status, as a coloured word.

/**
 * Make a badge, or give an element that look.
 * @param {{text: string, colour: string}} badge
 * @param {HTMLElement} element
 */
export function badgeElement({ text, colour }, element = document.createElement("span")) {
  element.className = "badge";
  element.textContent = text;
  element.style.color = `var(--st-${colour}-text-color)`;
  element.style.background = `var(--st-${colour}-background-color)`;
  return element;
}
