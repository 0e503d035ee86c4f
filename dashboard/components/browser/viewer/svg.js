// Drawing into an SVG picture, and reading the pointer in that picture's units.

const SVG = "http://www.w3.org/2000/svg";
const LABEL_SIZE_PX = 14;

/**
 * Set several attributes of an element.
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
}

/**
 * Add an element to a picture.
 * @param {Element} parent
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {string | number} text
 */
export function add(parent, name, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(SVG, name));
  setAttributes(element, attributes);
  element.textContent = String(text);
  return element;
}

/**
 * Add a text that keeps its size on the screen. `unit` is the size of a screen pixel.
 * @param {Element} parent
 * @param {string} text
 * @param {number[]} at
 * @param {{colour: string, unit: number, anchor?: string}} look
 */
export function addLabel(parent, text, at, { colour, unit, anchor = "start" }) {
  const look = { fill: colour, "font-size": LABEL_SIZE_PX * unit, "stroke-width": 3 * unit, "text-anchor": anchor };
  return add(parent, "text", { x: at[0], y: at[1], dy: "0.35em", ...look }, text);
}

/**
 * Give a place on the screen in a picture's own units.
 * @param {SVGSVGElement} svg
 * @param {{clientX: number, clientY: number}} place
 */
export function pointIn(svg, { clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM()?.inverse());
  return [x, y];
}

/**
 * Give the size of a screen pixel in a picture's units, so that handles and labels keep their size under zoom.
 * @param {SVGSVGElement} svg
 */
export function unitOf(svg) {
  return 1 / (svg.getScreenCTM()?.a || 1);
}

/**
 * Show a picture over a box. One that is there already is left alone, since it would be decoded again.
 * @param {Element} image
 * @param {string} address
 * @param {number[]} box
 */
export function showPicture(image, address, [x, y, width, height]) {
  if (image.getAttribute("href") !== address) image.setAttribute("href", address);
  setAttributes(image, { x, y, width, height });
}
