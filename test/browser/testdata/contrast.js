// Lists the texts whose contrast with what lies behind them is below the 4.5:1 of WCAG 2.
() => {
  const pixel = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (layers) => {
    for (const [colour, opacity] of [['#fff', 1], ...layers]) {
      Object.assign(pixel, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  for (const animation of document.getAnimations()) animation.cancel();

  const faults = new Set();
  for (const element of document.body.querySelectorAll('*')) {
    const text = element.value || element.placeholder || [...element.childNodes].filter((node) => node instanceof Text).map((node) => node.data).join('').trim();
    // The editor's own text is transparent, over a coloured copy. A task that a search has dimmed is meant to fade.
    if (!text || !element.checkVisibility() || element.closest('.unseen, .source textarea, [data-dim], [type=checkbox], [type=radio], :disabled')) continue;
    const behind = [];
    let opacity = 1;
    for (let node = element; node; node = node.parentElement) {
      behind.unshift([getComputedStyle(node).backgroundColor, 1]);
      opacity *= getComputedStyle(node).opacity;
    }
    const drawn = element instanceof SVGElement;
    const box = drawn && element.parentElement.querySelector(':scope > rect');
    if (box) behind.push([getComputedStyle(box).fill, 1]);
    const style = getComputedStyle(element, element.placeholder && !element.value ? '::placeholder' : null);
    const [dark, light] = [luminance(behind), luminance([...behind, [drawn ? style.fill : style.color, opacity]])].sort((a, b) => a - b);
    const ratio = (light + 0.05) / (dark + 0.05);
    if (ratio < 4.5) faults.add(`${ratio.toFixed(2)}:1 in ${element.localName}.${element.classList} "${String(text).slice(0, 30)}"`);
  }
  return [...faults].slice(0, 10);
}
