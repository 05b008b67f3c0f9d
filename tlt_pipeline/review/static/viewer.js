// The photo, and what is drawn over it. Points are [x, y] in pixels of the full-size photo.
const TILE_PX = 512, CLICKED = "#00c8ff", FOLLOWED = "#ffb000", PLAIN = "#ffffff";
const place = ([x, y]) => L.latLng(-y - 0.5, x + 0.5);
const pointOf = ({ lat, lng }) => [lng - 0.5, -lat - 0.5];

export class Viewer {
  #map = L.map("map", {
    crs: L.CRS.Simple, preferCanvas: true, zoomSnap: 0, wheelPxPerZoomLevel: 40, minZoom: -10, maxZoom: 4,
    keyboard: false, doubleClickZoom: false, boxZoom: false, attributionControl: false, fadeAnimation: false,
  }).setView([0, 0], 0);
  #drawn = L.layerGroup().addTo(this.#map);
  #tiles;
  #size = "";

  constructor(onClick) {
    for (const type of ["click", "contextmenu"]) {
      this.#map.on(type, ({ latlng, originalEvent }) => onClick(pointOf(latlng), originalEvent));
    }
  }

  // The view stays where it is between photos of one size, so that dates can be compared.
  show({ path, width_px: width, height_px: height }) {
    const before = this.#tiles;
    if (!width) return before?.remove();
    const bounds = L.latLngBounds([[0, 0], [-height, width]]);
    if (this.#size !== (this.#size = `${width} ${height}`)) this.#map.fitBounds(bounds, { animate: false });
    this.#tiles = L.tileLayer(`api/tile?photo=${encodeURIComponent(path)}&z={z}&x={x}&y={y}`, {
      tileSize: TILE_PX, bounds, minZoom: -10, maxZoom: 4, maxNativeZoom: 0,
      minNativeZoom: -Math.max(0, Math.floor(Math.log2(Math.max(width, height) / TILE_PX))),
    }).addTo(this.#map);
    before?.remove();
  }

  // How many of the photo's pixels one of the screen's covers.
  get pixelSize() { return 2 ** -this.#map.getZoom(); }

  shows(point) { return this.#map.getBounds().contains(place(point)); }

  centreOn(point) {
    if (this.#map.getZoom() > this.#map.getBoundsZoom(this.#tiles.options.bounds) + 0.3) {
      this.#map.panTo(place(point), { animate: false });
    }
  }

  zoom(by) { this.#map.zoomIn(by); }

  draw({ marks, tracks, proposals }, { track, click, corners, tile }) {
    this.#drawn.clearLayers();
    const add = (layer, style) => layer.setStyle({ fill: false, weight: 2, ...style }).addTo(this.#drawn);
    const outline = (points, style) => add(L.polygon(points.map(place), { interactive: false }), style);
    const ring = (point, radius, style) => add(L.circleMarker(place(point), { radius, interactive: false }), style);
    const box = ([left, top, right, bottom], style) =>
      outline([[left, top], [right, top], [right, bottom], [left, bottom]], style);

    for (const proposal of proposals) outline(proposal.outline, { color: PLAIN, dashArray: "4 4" });
    for (const mark of marks) {
      const weight = mark.id === click || (track && mark.track === track) ? 4 : 2;
      if (mark.box) box(mark.box, { color: CLICKED, weight });
      else if (mark.meaning === "berry") {
        if (mark.outline) outline(mark.outline, { color: CLICKED, weight });
        ring(mark.point, 3, { color: "#000", fillColor: CLICKED, fill: true, fillOpacity: 1, weight: 1 });
        if (mark.rotten && !mark.track) this.#label(mark.point, "rotten");
      } else ring(mark.point, 5, { color: PLAIN, fillColor: "#000", fill: true, fillOpacity: 1, weight });
    }
    for (const { name, state, point, outline: found, isRotten } of tracks) {
      const weight = name === track ? 4 : 2;
      if (state === "followed") outline(found, { color: FOLLOWED, weight });
      else if (state !== "clicked") ring(point, 22, { color: PLAIN, dashArray: "1 6", weight });
      this.#label(point, [name, isRotten && "rotten", state === "hidden" && "hidden"].filter(Boolean).join(", "));
    }
    for (const corner of corners) ring(corner, 6, { color: FOLLOWED });
    if (tile) box(tile.flat(), { color: FOLLOWED, dashArray: "8 6" });
  }

  #label(point, text) {
    // An element, since Leaflet would take a string for HTML.
    const content = Object.assign(document.createElement("span"), { textContent: text });
    L.tooltip(place(point), { content, permanent: true, direction: "right", offset: [24, 0] }).addTo(this.#drawn);
  }
}
