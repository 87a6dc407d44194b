// What the reader has chosen, such as a filter. It is kept in the browser's history, so that the page
// looks the same after Back or a reload.

const choices = history.state ?? {};

function choose(key, value) {
  choices[key] = value;
  history.replaceState(choices, "");
}

// A link within the page makes a new entry in the history, which has no state yet.
addEventListener("hashchange", () => history.replaceState(choices, ""));

/** Moves the focus within a group of elements that is a single stop for the Tab key. */
function moveFocus(from, to) {
  if (!to) return;
  from.tabIndex = -1;
  to.tabIndex = 0;
  to.focus();
}

/** Runs the action that `actions` has for a key's name. The browser's own shortcuts are left alone. */
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}
