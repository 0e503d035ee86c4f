const SVG = "http://www.w3.org/2000/svg";

function shape(name, attributes, text = "") {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

export default function ({ data, parentElement }) {
  const find = (selector) => parentElement.querySelector(selector);
  const [svg, image, slider, view, boxesShown, button] = ["svg", "image", "[type=range]", "select", "[type=checkbox]", ".play"].map(find);
  const levels = Object.keys(data.tracks);
  let timer = null;
  image.setAttribute("width", data.size[0]);
  image.setAttribute("height", data.size[1]);
  slider.max = data.frames.length - 1;
  if (view.options.length === 2) for (const level of levels) view.add(new Option(`Hold ${level} still`, level));

  function frameView(index) {
    const held = data.tracks[view.value]?.poses[index];
    const reach = 2.5 * data.bodyPx;
    const box = held ? [-reach, -reach, 2 * reach, 2 * reach] : view.value === "whole" ? [0, 0, ...data.size] : data.spine;
    svg.setAttribute("viewBox", box.join(" "));
    find(".scene").setAttribute("transform", held ? `rotate(${-held[2]}) translate(${-held[0]} ${-held[1]})` : "");
    return Math.max(box[2], box[3]) / 34;
  }

  function draw() {
    const index = Number(slider.value);
    const fontSize = frameView(index);
    image.setAttribute("href", data.pictures[index]);
    const drawn = levels.filter((level) => boxesShown.checked && data.tracks[level].poses[index]).map((level) => {
      const { poses, outline, colour } = data.tracks[level];
      const [x, y, angle] = poses[index];
      const group = shape("g", { transform: `translate(${x} ${y}) rotate(${angle})`, "data-level": level });
      const label = { x: outline[1][0] + fontSize / 2, y: fontSize / 3, fill: colour, "font-size": fontSize, "stroke-width": fontSize / 14 };
      group.append(shape("polygon", { points: outline.join(" "), stroke: colour, fill: "none" }), shape("text", label, level));
      return group;
    });
    find(".boxes").replaceChildren(...drawn);
    const lost = levels.filter((level) => !data.tracks[level].poses[index]);
    find(".lost").textContent = lost.length ? `Not tracked here: ${lost.join(", ")}` : "";
    find("output").textContent = `Frame ${data.frames[index]}`;
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  button.onclick = () => {
    if (timer) return pause();
    button.textContent = "Pause";
    timer = setInterval(() => {
      slider.value = (Number(slider.value) + 1) % data.frames.length;
      draw();
    }, data.intervalMs);
  };
  slider.oninput = view.onchange = boxesShown.onchange = draw;
  draw();
  return pause;
}
