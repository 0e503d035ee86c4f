// The density under the pointer, read back from a scan's 8-bit picture.

const PATCH_PX = 3;
// The picture's greys are some 7 HU apart, and its compression adds about as much.
const ROUNDING_HU = 10;
const SATURATED = 3;
let loaded = null;

/**
 * Put a grey from 0 to 255 into words. The picture cannot tell what lies beyond its range.
 * @param {number} grey
 * @param {number[]} rangeHu
 */
export function densityText(grey, [low, high]) {
  if (grey < SATURATED) return `${low} HU or less`;
  if (grey > 255 - SATURATED) return `${high} HU or more`;
  // The greys were rounded down.
  const hu = low + ((grey + 0.5) / 255) * (high - low);
  return `About ${Math.round(hu / ROUNDING_HU) * ROUNDING_HU + 0} HU`;
}

/**
 * Give the mean grey round a point of a picture that covers `box`, or null outside it.
 * @param {string} picture
 * @param {number[]} box
 * @param {number[]} point
 */
export async function greyAt(picture, [left, top, width, height], [x, y]) {
  const shares = [(x - left) / width, (y - top) / height];
  if (shares.some((share) => share < 0 || share >= 1)) return null;
  if (loaded?.src !== picture) loaded = Object.assign(new Image(), { src: picture });
  const image = loaded;
  await image.decode();
  const [column, row] = [image.naturalWidth, image.naturalHeight].map((size, axis) =>
    Math.max(0, Math.min(size - PATCH_PX, Math.floor(shares[axis] * size) - 1)),
  );
  const patch = new OffscreenCanvas(PATCH_PX, PATCH_PX).getContext("2d", { willReadFrequently: true });
  patch.drawImage(image, -column, -row);
  const reds = patch.getImageData(0, 0, PATCH_PX, PATCH_PX).data.filter((_, index) => index % 4 === 0);
  return reds.reduce((sum, grey) => sum + grey, 0) / reds.length;
}
