const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);

// Thousands of pictures wait in templates until their part is opened, so that the page opens at once.
for (const later of all("details > template")) {
  later.parentElement.addEventListener("toggle", () => later.replaceWith(later.content), { once: true });
}

addEventListener("input", ({ target: slider }) => {
  const lapse = slider.closest(".lapse");
  if (!lapse) return;
  const frames = all("img", lapse);
  frames.forEach((frame, index) => { frame.hidden = index !== slider.valueAsNumber; });
  lapse.querySelector("output").textContent = frames[slider.valueAsNumber].alt;
});

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
for (const heading of all("table.sortable thead th")) {
  const button = document.createElement("button"), body = heading.closest("table").tBodies[0];
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((...rows) => {
      const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
      if (a.dataset.sort === undefined) return sign * byName(a.textContent, b.textContent);
      // A cell without a value stays at the bottom either way.
      return !a.dataset.sort - !b.dataset.sort || sign * (a.dataset.sort - b.dataset.sort);
    }));
  });
}

for (const field of all(".field")) {
  const layers = dataOf(field), choice = field.querySelector("select"), plots = all(".plot", field);
  const paint = () => {
    const { cells, ends } = layers[choice.selectedIndex];
    plots.forEach((plot, index) => {
      const [text, colour] = cells[index];
      plot.style.background = colour ?? "";
      plot.classList.toggle("dark", colour !== null && parseInt(colour.slice(3, 5), 16) < 150);
      plot.lastElementChild.textContent = text;
    });
    all(".scale span", field).forEach((end, index) => { end.textContent = ends[index]; });
  };
  choice.addEventListener("change", paint);
  paint();
}

const tip = document.getElementById("tip");
for (const maps of all(".maps")) {
  const tips = dataOf(maps);
  for (const map of all("svg", maps)) {
    const dots = all("circle.dot", map);
    const show = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());
      const distances = dots.map((dot) => Math.hypot(dot.cx.baseVal.value - x, dot.cy.baseVal.value - y));
      const least = Math.min(...distances);
      tip.hidden = least > 30;
      [tip.lastElementChild.textContent, tip.firstElementChild.src] = tips[distances.indexOf(least)];
      tip.style.left = `${Math.min(clientX + 16, innerWidth - tip.offsetWidth - 20)}px`;
      tip.style.top = `${Math.max(4, clientY - tip.offsetHeight - 16)}px`;
    };
    map.addEventListener("pointermove", show);
    map.addEventListener("pointerdown", show);
    map.addEventListener("mouseleave", () => { tip.hidden = true; });
  }
}
addEventListener("scroll", () => { tip.hidden = true; });
