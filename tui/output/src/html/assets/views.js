// Lets the reader list the functions of one kind, or add them up in groups.

/** Each of `views` is a kind, a grouping and the HTML of its sections. */
function offerViews(views) {
  const sections = document.querySelectorAll("#functions, #includers");
  const controls = Object.assign(document.createElement("div"), { className: "controls", id: "views" });
  const area = document.createElement("div");
  sections[0].before(controls, area);
  area.append(...sections);
  const first = views.find((view) => view.is_first);
  let shown = first;

  function addSelect(label, key) {
    const select = Object.assign(document.createElement("select"), { name: key, autocomplete: "off" });
    select.append(...[...new Set(views.map((view) => view[key]))].map((text) => new Option(text)));
    const element = document.createElement("label");
    element.append(`${label} `, select);
    element.hidden = select.length < 2;
    controls.append(element);
    select.addEventListener("change", () => {
      const choice = { kind: kinds.value, group: groups.value };
      show(choice);
      choose("view", choice);
    });
    return select;
  }
  const [kinds, groups] = [addSelect("Show", "kind"), addSelect("Group by", "group")];

  function show({ kind, group }) {
    const ofKind = views.filter((view) => view.kind === kind);
    const view = ofKind.find((view) => view.group === group) ?? ofKind[0] ?? first;
    [kinds.value, groups.value] = [view.kind, view.group];
    for (const option of groups.options) {
      option.hidden = option.disabled = !ofKind.some((view) => view.group === option.value);
    }
    if (view === shown) return;
    shown = view;
    area.innerHTML = view.html;
    startTables(area);
  }
  show(choices.view ?? first);
}
