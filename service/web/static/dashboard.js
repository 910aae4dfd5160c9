// Keeps a page up to date with what the server renders, and zooms a part together with its golden sample.
const LIVE_MS = 300, SLOW_MS = 30000, PATIENCE_MS = 1500;

async function fetched(url, patience) {
  const response = await fetch(url, {cache: "no-store", signal: AbortSignal.timeout(patience)});
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// What has not changed stays, so that pictures do not flicker and a touch is not lost.
function update(page, selector) {
  for (const fresh of page.querySelectorAll(selector)) {
    const shown = document.getElementById(fresh.id), old = [...shown.children];
    const wanted = [...fresh.children].map(child => old.find(each => each.isEqualNode(child)) ?? child);
    old.filter(child => !wanted.includes(child)).forEach(child => child.remove());
    wanted.forEach((child, place) => shown.children[place] === child || shown.insertBefore(child, shown.children[place]));
  }
}

async function follow() {
  const page = await fetched(document.body.dataset.source, PATIENCE_MS).catch(() => null);
  const lost = !page || page.body.classList.contains("lost");
  document.body.classList.toggle("lost", lost);
  if (!lost) update(page, "[data-live]");
  setTimeout(follow, LIVE_MS);
}
setTimeout(follow, LIVE_MS);

if (document.querySelector("[data-slow]")) {
  setInterval(() => fetched(location.href, SLOW_MS).then(page => update(page, "[data-slow]"), () => {}), SLOW_MS);
}

const viewers = [...document.querySelectorAll(".viewer")], slider = document.getElementById("zoom");

// x and y are shares of the picture.
function show(x, y) {
  for (const viewer of viewers) {
    viewer.style.setProperty("--zoom", slider.value);
    viewer.scrollTo(x * viewer.scrollWidth - viewer.clientWidth / 2, y * viewer.scrollHeight - viewer.clientHeight / 2);
  }
}

function middle(viewer) {
  return [(viewer.scrollLeft + viewer.clientWidth / 2) / viewer.scrollWidth,
          (viewer.scrollTop + viewer.clientHeight / 2) / viewer.scrollHeight];
}

let leader = viewers[0];
slider?.addEventListener("input", () => show(...middle(leader)));
for (const viewer of viewers) {
  viewer.addEventListener("pointerenter", () => leader = viewer);
  viewer.addEventListener("scroll", () => viewer === leader && show(...middle(viewer)));
}
for (const button of document.querySelectorAll("button[data-zoom]")) {
  button.addEventListener("click", () => {
    slider.value = button.dataset.zoom;
    show(button.dataset.x, button.dataset.y);
  });
}
