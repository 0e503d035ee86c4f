export default function ({ data, parentElement, setTriggerValue }) {
  const body = parentElement.querySelector("tbody");
  const content = JSON.stringify(data.rows);
  // Rows that are drawn again under the pointer would lose a click.
  if (body.content === content) return;
  body.content = content;
  body.replaceChildren();
  const badge = (word, suffix = "") => {
    const span = Object.assign(document.createElement("span"), { textContent: word + suffix });
    const colour = data.colours[word] ?? "gray";
    Object.assign(span.style, { color: `var(--st-${colour}-text-color)`, background: `var(--st-${colour}-background-color)` });
    return word ? span : "";
  };
  for (const row of data.rows) {
    const line = body.insertRow();
    const link = Object.assign(document.createElement("a"), { href: `result?study=${row.study}`, textContent: "Open" });
    const status = badge(row.status, row.progress ? ` ${Math.round(100 * row.progress)}%` : "");
    for (const cell of [String(row.study), ...row.texts, status, badge(row.finding), link]) line.insertCell().append(cell);
    line.onclick = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      setTriggerValue("opened", row.study);
    };
  }
}
