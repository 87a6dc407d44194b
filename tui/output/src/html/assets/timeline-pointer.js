// What the mouse and the fingers do to the timeline.

function listenToPointer(timeline) {
  const { head, body } = timeline;
  let [pressed, last, hasDragged] = [0, 0, false];

  const momentAt = (event) => timeline.view.from + (event.offsetX - timeline.gutter) * timeline.pixel;
  const heightAt = (event) => event.offsetY + timeline.scroller.scrollTop;
  const workerAt = (event) => timeline.workers.findLast((worker) => worker.top <= heightAt(event));
  const isOnName = (event) => event.offsetX < timeline.gutter && workerAt(event);

  function spanAt(event) {
    const worker = workerAt(event);
    const row = worker?.shown[Math.floor((heightAt(event) - worker.top - WORKER_GAP / 2) / ROW)];
    const at = row?.near(momentAt(event), 2 * timeline.pixel) ?? -1;
    return at >= 0 && !isOnName(event) ? { worker, row, at } : null;
  }

  function tellLevels(moment) {
    const levels = timeline.data.curves.flatMap(({ name, is_bytes, points }) => {
      const point = points.find(([from, until]) => from <= moment && moment < until);
      return point ? [`${name} ${formatCurve(point[2], is_bytes)}`] : [];
    });
    timeline.tell([levels.join(" · "), `at ${formatMoment(Math.max(0, moment), timeline.pixel)}`]);
  }

  for (const canvas of [head, body]) {
    canvas.addEventListener("pointerdown", (event) => {
      [pressed, last, hasDragged] = [event.clientX, event.clientX, false];
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      hasDragged ||= Math.abs(event.clientX - pressed) > 3;
      timeline.pan(last - event.clientX);
      last = event.clientX;
    });
    // The wheel alone scrolls, as it does anywhere on the page. A pinch comes as the wheel with Ctrl.
    canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) timeline.zoom(Math.exp(event.deltaY / 200), momentAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan(event.deltaX);
      else return;
      event.preventDefault();
    }, { passive: false });
  }

  head.addEventListener("pointermove", (event) => tellLevels(momentAt(event)));
  body.addEventListener("pointermove", (event) => {
    if (isOnName(event)) timeline.tell([workerAt(event).name]);
    else timeline.tellOf(spanAt(event) ?? timeline.selected);
  });
  timeline.element.addEventListener("pointerleave", () => timeline.tellOf(timeline.selected));
  body.addEventListener("click", (event) => {
    if (hasDragged) return;
    if (isOnName(event)) timeline.toggle([workerAt(event)]);
    else timeline.select(spanAt(event));
  });
  body.addEventListener("dblclick", (event) => spanAt(event) && timeline.zoomTo(spanAt(event)));
}
