// Fetches the page again, and changes only the nodes that differ. So the browser keeps the scroll
// position, the focus and selected text by itself.
const gone = document.getElementById("gone");
const search = document.getElementById("search");
let timer, latest;

function update(old, fresh) {
  if (old === search || old.isEqualNode(fresh)) return;
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let twin = next;
    if (child.id) while (twin && twin.id !== child.id) twin = twin.nextSibling;
    if (twin && (child.id || !twin.id)) {
      while (next !== twin) next = drop(next);
      next = twin.nextSibling;
      update(twin, child);
    } else old.insertBefore(child, next);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const request = (latest = fetch(location.href, { signal: AbortSignal.timeout(10000) })
    .then((reply) => (reply.ok ? reply.text() : ""))
    .catch(() => ""));
  const fresh = new DOMParser().parseFromString(await request, "text/html");
  if (request !== latest) return;
  timer = setTimeout(refresh, 5000);
  gone.hidden = Boolean(fresh.getElementById("page"));
  if (!gone.hidden) return;
  for (const each of document.querySelectorAll("details")) {
    fresh.getElementById(each.id)?.toggleAttribute("open", each.open);
  }
  document.title = fresh.title;
  for (const id of ["page", "since"]) update(document.getElementById(id), fresh.getElementById(id));
}

search.addEventListener("input", () => {
  history.replaceState(null, "", "?" + new URLSearchParams({ q: search.value }));
  clearTimeout(timer);
  timer = setTimeout(refresh, 250);
});
document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, 5000);
