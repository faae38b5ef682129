// Appended to a copy of the page. It uses the page as a reader would, and leaves what it saw.
const faults = [];
addEventListener("error", event => faults.push(event.message));
addEventListener("securitypolicyviolation", event => faults.push(event.blockedURI));
addEventListener("load", () => {
  const find = id => document.getElementById(id);
  const rows = id => [...find(id).rows].slice(1).map(row => [...row.cells].map(c => c.textContent));
  const choose = (id, value) => {
    find(id).value = value;
    find(id).dispatchEvent(new Event("change"));
  };
  const canvas = find("heat");
  const size = JSON.parse(find("report").textContent).job.size;
  const cell = (canvas.width - 68) / size;
  const middle = rank => Math.floor(56 + (rank + 0.5) * cell);
  const painted = () => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const cells = [];
    for (let from = 0; from < size; ++from) {
      for (let to = 0; to < size; ++to) {
        if (data[4 * (middle(from) * canvas.width + middle(to)) + 3]) cells.push([from, to]);
      }
    }
    return cells;
  };
  const box = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new PointerEvent("pointermove", {
    clientX: box.left + middle(0), clientY: box.top + middle(size - 1)}));

  const seen = {
    faults, cell, painted: painted(), title: document.title, pointed: find("pair").textContent,
    images: document.images.length, fetched: performance.getEntriesByType("resource").length,
    overflows: document.documentElement.scrollWidth > innerWidth,
    bars: find("peaks").querySelectorAll("rect").length,
    ...Object.fromEntries(["traffic", "busiest", "sizes", "communicators", "hosts"].map(
      id => [id, rows(id)]))};
  choose("queue", "unexpected messages");
  seen.peaks = [...find("peaks").querySelectorAll("title")].map(title => title.textContent);
  choose("size-operation", "scatterv");
  seen.scattered = rows("sizes");
  document.body.textContent = `seen:${encodeURIComponent(JSON.stringify(seen))}:seen`;
});
