// The flame graph, which is drawn from the totals. A click on a box widens it to the whole graph.

const FLAME_ROW = 22;

class FlameGraph {
  /** Each of `graphs` is a title and its boxes. A box comes before those inside it, and the first is the root. */
  constructor(graphs) {
    this.area = document.getElementById("flames");
    this.details = document.querySelector("#flame-graph .details");
    const buttons = graphs.map(({ title, boxes }) => {
      const button = Object.assign(document.createElement("button"), { textContent: title });
      button.onclick = () => {
        for (const other of buttons) other.setAttribute("aria-pressed", other === button);
        this.boxes = boxes;
        this.draw(boxes[0]);
      };
      return button;
    });
    document.querySelector("#flame-graph .controls").append(...buttons);
    buttons[0].click();
    this.listenToKeys();
  }

  /** Draws the boxes with `widest` across the whole graph, and returns its element. */
  draw(widest) {
    /** The box of each element, in the order of the boxes. */
    this.drawn = new Map();
    let rows = 0;
    for (const box of this.boxes) {
      const left = Math.max(0, (box.start - widest.start) / widest.time);
      const right = Math.min(1, (box.start + box.time - widest.start) / widest.time);
      if (right - left < 0.001) continue;
      const element = document.createElement("div");
      const title = `${box.name}: ${box.figures}`;
      Object.assign(element, { textContent: box.name, title, role: "button", tabIndex: box === widest ? 0 : -1 });
      Object.assign(element.style, {
        top: `${box.depth * FLAME_ROW}px`,
        left: `${left * 100}%`,
        width: `${(right - left) * 100}%`,
      });
      if (box.depth < widest.depth) element.className = "outer";
      else element.style.background = colourOf(box.colour);
      element.onclick = () => this.draw(box).focus();
      // A resting pointer also enters what is drawn or scrolled under it, which would hide the box that the keys chose.
      element.onpointermove = element.onfocus = () => (this.details.textContent = title);
      this.drawn.set(element, box);
      rows = Math.max(rows, box.depth + 1);
    }
    this.area.replaceChildren(...this.drawn.keys());
    this.area.style.height = `${rows * FLAME_ROW}px`;
    return this.area.querySelector("[tabindex='0']");
  }

  /** The nearest element before or after `element` that is so many rows deeper. */
  find(element, direction, deeper) {
    const depth = this.drawn.get(element).depth + deeper;
    do element = element[`${direction}ElementSibling`];
    while (element && this.drawn.get(element).depth !== depth);
    return element;
  }

  listenToKeys() {
    const step = (direction, deeper) => ({ target }) => moveFocus(target, this.find(target, direction, deeper));
    const widen = ({ target }) => target.click();
    onKeys(this.area, {
      ArrowLeft: step("previous", 0),
      ArrowRight: step("next", 0),
      ArrowUp: step("previous", -1),
      ArrowDown: ({ target }) => {
        const child = this.find(target, "next", 1);
        moveFocus(target, child === target.nextElementSibling ? child : null);
      },
      Enter: widen,
      " ": widen,
      Escape: () => this.draw(this.boxes[0]).focus(),
    });
  }
}
