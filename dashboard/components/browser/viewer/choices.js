// Drop-down lists whose choices come with the data.

/**
 * Fill a list with choices, each a text and its value. What was chosen stays so, if it is still offered.
 * @param {HTMLSelectElement} list
 * @param {string[][]} choices
 * @param {string} [usual] What is chosen otherwise, if not the first.
 */
export function offerChoices(list, choices, usual) {
  const chosen = [list.value, usual].find((wanted) => choices.some(([, value]) => value === wanted));
  list.replaceChildren(...choices.map(([text, value]) => new Option(text, value, false, value === chosen)));
}

/**
 * Go on to a list's next choice, and from the last to the first.
 * @param {HTMLSelectElement} list
 */
export function stepChoice(list) {
  list.selectedIndex = (list.selectedIndex + 1) % list.length;
}
