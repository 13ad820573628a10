// Columns one pixel wide. A frame has tens of thousands, so they are written as pixels, and reach
// the canvas as one image.

/** @import { Colour } from "#theme" */

export class Bars {
	canvas = new OffscreenCanvas(1, 1);
	image = new ImageData(1, 1);
	pixels = new Uint32Array(this.image.data.buffer);
	width = 1;
	/** Nothing is drawn outside these. */
	top = 0;
	bottom = 0;

	/** @param {number} width @param {number} height */
	clear(width, height) {
		if (width === this.image.width && height === this.image.height)
			return void this.pixels.fill(0);
		[this.width, this.canvas.width, this.canvas.height] = [width, width, height];
		this.image = new ImageData(width, height);
		this.pixels = new Uint32Array(this.image.data.buffer);
	}

	/**
	 * @param {number} x
	 * @param {number} top
	 * @param {number} bottom
	 * @param {Colour} colour
	 */
	fill(x, top, bottom, colour, opacity = 1) {
		const { pixels } = this;
		const pixel = colour.pixel | (Math.round(opacity * 255) << 24);
		const { width } = this;
		const end = Math.min(bottom, this.bottom) * width;
		for (let at = Math.max(top, this.top) * width + x; at < end; at += width)
			pixels[at] = pixel;
	}

	/**
	 * A bar as high as a share of the row. The rest is faint, so that a tiny share is still seen.
	 * @param {number} x
	 * @param {number} y
	 * @param {number} height
	 * @param {number} share
	 * @param {Colour} colour
	 */
	share(x, y, height, share, colour, faint = 0.16) {
		const exact = Math.min(share, 1) * height;
		const top = y + height - Math.floor(exact);
		this.fill(x, y, top, colour, faint);
		if (top > y) this.fill(x, top - 1, top, colour, faint + (exact % 1) * (1 - faint));
		this.fill(x, top, y + height, colour);
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawOn(pen) {
		this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
		pen.imageSmoothingEnabled = false;
		pen.drawImage(this.canvas, 0, 0);
	}
}
