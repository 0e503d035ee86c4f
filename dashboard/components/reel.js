export default function ({ data }) {
  window.spinetraceReel = data;
  dispatchEvent(new Event("spinetrace-reel"));
}
