// The picture of a kind of study that a plug-in adds, if it has one.

import { Pane } from "../viewer/pane.js";
import { showPicture } from "../viewer/svg.js";
import { viewerOf } from "../viewer/viewer.js";

const SQUARE = [0, 0, 1000, 1000];

/** @param {import("../viewer/viewer.js").Viewer} viewer */
function plainScene(viewer) {
  const pane = new Pane(viewer, viewer.find(".screen"), { name: () => "overview", home: () => SQUARE });
  return {
    commands: [],
    hint: () => (viewer.data.picture ? "" : "This kind of study has no picture. Its tables are under Measurements."),
    draw() {
      pane.show();
      showPicture(viewer.find("image"), viewer.data.picture ?? "", SQUARE);
    },
  };
}

export default viewerOf(plainScene);
