// What the viewers share. It is put in front of each one's own script.
const SVG = "http://www.w3.org/2000/svg";

function add(parent, name, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(SVG, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

const pointIn = (svg, event) => {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  return [x, y];
};

// The size of a screen pixel in the picture's units, so that handles and labels keep their size under zoom.
const unitOf = (svg) => 1 / (svg.getScreenCTM()?.a || 1);

const meanOf = (points) => points[0].map((_, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

const label = (parent, text, [x, y], colour, unit, anchor = "start") =>
  add(parent, "text", { x, y, fill: colour, "font-size": 14 * unit, "stroke-width": 3 * unit, "text-anchor": anchor, dy: "0.35em" }, text);

// The view box after one turn of the wheel. It never grows past the whole picture.
function zoomed(svg, event, [x, y, width, height], whole) {
  event.preventDefault();
  const [px, py] = pointIn(svg, event);
  const scale = event.deltaY > 0 ? 1 / 0.85 : width > whole[2] / 25 ? 0.85 : 1;
  return width * scale < whole[2] ? [px - (px - x) * scale, py - (py - y) * scale, width * scale, height * scale] : whole;
}

// Window and level sliders for every <image> under `root`. Black and white in the pictures stand for `range`.
function greyWindow(root, range = [0, 255], start = range) {
  const holder = root.querySelector(".grey");
  if (holder.children.length) return;
  const span = range[1] - range[0];
  holder.innerHTML = `
    <label>Window <input type="range" min="${Math.round(span / 20)}" max="${span}" value="${start[1] - start[0]}"></label>
    <label>Level <input type="range" min="${range[0]}" max="${range[1]}" value="${Math.round((start[0] + start[1]) / 2)}"></label>
    <svg width="0" height="0"><filter id="grey" color-interpolation-filters="sRGB"><feComponentTransfer>
      <feFuncR type="linear"/><feFuncG type="linear"/><feFuncB type="linear"/></feComponentTransfer></filter></svg>`;
  holder.oninput = () => {
    const [width, level] = [...holder.querySelectorAll("input")].map((input) => Number(input.value));
    holder.title = `Window ${width}, level ${level}`;
    for (const channel of holder.querySelector("feComponentTransfer").children) {
      channel.setAttribute("slope", span / width);
      channel.setAttribute("intercept", 0.5 - (level - range[0]) / width);
    }
  };
  holder.oninput();
}

// Streamlit tidies up only when a component is removed, and not when it is drawn again.
function untilNextDrawing(parentElement, stop) {
  parentElement.stop?.();
  parentElement.stop = stop;
  return () => parentElement.stop();
}
