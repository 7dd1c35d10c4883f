// Renews the page in place. Nodes that stay are kept, and with them focus, selection, scrolling and opened details.
const key = node => [node.nodeName, node.id, node.getAttribute?.("href")].join(" ");

function merge(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map(node => {
    const place = spare.findIndex(other => key(other) === key(node));
    if (place < 0) return node;
    merge(spare[place], node);
    return spare.splice(place, 1)[0];
  });
  spare.forEach(node => node.remove());
  wanted.forEach((node, place) => {
    if (old.childNodes[place] !== node) old.insertBefore(node, old.childNodes[place] ?? null);
  });
}

function show(fresh) {
  const focused = document.activeElement, section = focused.closest("section");
  merge(document.querySelector("main"), fresh.querySelector("main"));
  document.title = fresh.title;
  if (document.activeElement === focused) return;
  // Moving a node blurs it. If it is gone, its twin or its section takes over.
  const twin = [...(section ?? document).querySelectorAll("a, summary")].find(node => key(node) === key(focused));
  const heir = focused.isConnected ? focused : twin ?? section;
  if (heir?.matches("details a")) heir.closest("details").open = true;
  heir?.focus({preventScroll: true});
}

let renewed = new Date();

async function renew() {
  if (document.hidden) return;
  let warning = "";
  try {
    // Not the whole address: fetch refuses one with a password in it.
    const response = await fetch(location.origin + location.pathname, {signal: AbortSignal.timeout(9000)});
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.querySelector("main#winnow")) throw new Error("an error, or a proxy's page");
    show(fresh);
    renewed = new Date();
  } catch {
    warning = `Winnow does not answer. This page is from ${renewed.toLocaleString()}, and keeps trying.`;
  }
  const line = document.getElementById("silent");
  if (line.textContent !== warning) line.textContent = warning;
}

setInterval(renew, 10000);
document.addEventListener("visibilitychange", renew);
