"use strict";

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function dataIn(holder) {
  return JSON.parse(holder.querySelector("script").textContent);
}

// Shows `entries` a page at a time, with a search box. Returns a function that starts again.
function paged(entries, size, textOf, show, placeBefore) {
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const count = element("span", { ariaLive: "polite" });
  const back = element("button", { type: "button", ariaLabel: "Previous page" }, "‹");
  const forward = element("button", { type: "button", ariaLabel: "Next page" }, "›");
  let found = entries;

  function turnTo(first) {
    const last = Math.min(first + size, found.length);
    const [from, to, all] = [first + 1, last, found.length].map((n) => n.toLocaleString("en"));
    count.textContent = found.length ? `${from}–${to} of ${all}` : "Nothing found";
    back.disabled = first === 0;
    forward.disabled = last === found.length;
    back.onclick = () => turnTo(first - size);
    forward.onclick = () => turnTo(last);
    show(found.slice(first, last));
  }

  function restart() {
    const wanted = search.value.trim().toLowerCase();
    found = entries.filter((entry) => textOf(entry).toLowerCase().includes(wanted));
    turnTo(0);
  }

  search.oninput = restart;
  if (entries.length > size) {
    placeBefore.before(element("div", { className: "controls" }, search, count, back, forward));
  }
  restart();
  return restart;
}

function setUpTable(holder) {
  const { kinds, rows, size } = dataIn(holder);
  const isNumber = kinds.map((kind) => kind === "number" || kind === "spread");
  const cell = (text, column) => element("td", { className: kinds[column], title: text.length > 20 ? text : "" }, text);
  const restart = paged(
    rows,
    size,
    (row) => row.filter((_, column) => !isNumber[column]).join(" "),
    (page) => holder.querySelector("tbody").replaceChildren(...page.map((row) => element("tr", {}, ...row.map(cell)))),
    holder.querySelector(".scroll"),
  );
  const words = new Intl.Collator("en", { numeric: true });
  const value = (text) => (text[0] === "<" ? 0 : Number(text.replace("−", "-").replaceAll(",", "")));
  const headings = holder.querySelectorAll("th");
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort(({ [column]: a }, { [column]: b }) => {
        if (!a || !b) return !a - !b; // blanks go last either way
        return sign * (isNumber[column] ? value(a) - value(b) : words.compare(a, b));
      });
      restart();
    };
  });
}

function drawCurve({ item, flags, text, top, curve, points }) {
  const [low, high] = [curve[0][0], curve.at(-1)[0]];
  const x = (ability) => 18 + (148 * (ability - low)) / (high - low);
  const y = (score) => 104 - (97 * score) / top;
  const along = (rows, column) => rows.map((row) => `${x(row[0])},${y(row[column])}`).join(" ");
  const svg = shape("svg", { viewBox: "0 0 170 122", role: "img", "aria-label": `Response curve of ${item}` });
  for (let score = 0; score <= top; score += Math.ceil(top / 5)) {
    svg.append(
      shape("line", { class: "grid", x1: 18, x2: 166, y1: y(score), y2: y(score) }),
      shape("text", { x: 13, y: y(score) + 3, "text-anchor": "end" }, score),
    );
  }
  const step = Math.max(1, Math.round((high - low) / 4));
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) {
    svg.append(shape("text", { x: x(tick), y: 118, "text-anchor": "middle" }, `${tick}`.replace("-", "−")));
  }
  svg.append(
    shape("polygon", { class: "band", points: `${along(curve, 2)} ${along([...curve].reverse(), 3)}` }),
    shape("polyline", { class: "curve", points: along(curve, 1) }),
  );
  for (const [ability, observed, lower, upper] of points) {
    if (ability < low || ability > high) continue;
    svg.append(
      shape("line", { class: "whisker", x1: x(ability), x2: x(ability), y1: y(lower), y2: y(upper) }),
      shape("circle", { cx: x(ability), cy: y(observed), r: 2 }),
    );
  }
  const caption = element("figcaption", {}, `${item} `, element("b", {}, flags));
  return element("figure", { title: `${item} ${flags}\n${text}`.trim() }, caption, svg);
}

function setUpGallery(holder) {
  const curves = holder.querySelector(".curves");
  const textOf = ({ item, flags, text }) => `${item} ${flags} ${text}`;
  paged(dataIn(holder), 12, textOf, (page) => curves.replaceChildren(...page.map(drawCurve)), curves);
}

document.querySelectorAll("[data-table]").forEach(setUpTable);
setUpGallery(document.getElementById("gallery"));
