const enlarged = document.querySelector("dialog");
enlarged.onclick = () => enlarged.close();
document.addEventListener("click", (event) => {
  const crop = event.target.closest(".crop");
  if (crop) {
    enlarged.replaceChildren(crop.querySelector("img").cloneNode());
    enlarged.showModal();
  }
});

const map = document.getElementById("map");
if (map) {
  const box = map.viewBox.baseVal;
  const metresPerPixel = () => 1 / map.getScreenCTM().a;
  const rescale = () => {
    const wanted = 150 * metresPerPixel(), power = 10 ** Math.floor(Math.log10(wanted));
    const metres = power * [5, 2, 1].find((step) => step * power <= wanted);
    const scale = document.getElementById("scale");
    scale.style.width = `${metres / metresPerPixel()}px`;
    scale.textContent = `${+metres.toPrecision(1)} m`;
    map.style.setProperty("--pixel", `${metresPerPixel()}px`);
  };
  const zoom = (factor, about = { x: box.x + box.width / 2, y: box.y + box.height / 2 }) => {
    box.x = about.x + (box.x - about.x) * factor;
    box.y = about.y + (box.y - about.y) * factor;
    box.width *= factor;
    box.height *= factor;
    rescale();
  };
  map.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    const at = new DOMPoint(event.clientX, event.clientY);
    zoom(event.deltaY > 0 ? 1.2 : 1 / 1.2, at.matrixTransform(map.getScreenCTM().inverse()));
  });
  map.addEventListener("pointermove", (event) => {
    if (!event.buttons) return;
    box.x -= event.movementX * metresPerPixel();
    box.y -= event.movementY * metresPerPixel();
  });
  document.getElementById("closer").onclick = () => zoom(1 / 1.6);
  document.getElementById("farther").onclick = () => zoom(1.6);
  addEventListener("resize", rescale);
  rescale();
}
