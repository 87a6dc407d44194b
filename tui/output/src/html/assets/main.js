// Starts the parts of a run's page that need its packed data.

const ready = unpack(document.getElementById("data").textContent).then((data) => {
  if (data.views.length) offerViews(data.views);
  if (data.flames.length) new FlameGraph(data.flames);
  if (!data.timeline) return null;
  const timeline = new Timeline(data.timeline);
  listenToKeys(timeline);
  listenToPointer(timeline);
  return timeline;
});
