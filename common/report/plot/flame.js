// Zoom, search and details for a flame graph. All that it knows, it reads from the picture.
"use strict";
(() => {
	const CELL_WIDTH = 6.65, ROW_HEIGHT = 16, COLOUR_FOUND = "#e668e0";
	const svg = document.querySelector("#frames").ownerSVGElement;
	const number = (element, name) => Number(element.getAttribute(name));

	function add(parent, tag, attributes, space = svg.namespaceURI) {
		const element = parent.appendChild(document.createElementNS(space, tag));
		for (const name in attributes)
			element.setAttribute(name, attributes[name]);
		return element;
	}

	// In the order of the picture, a box is followed by its descendants, which end at "end".
	const boxes = [], boxOf = new Map(), path = [];
	for (const group of svg.querySelector("#frames").children) {
		const [title, rect] = group.children, text = group.querySelector("text");
		const [name, figures] = title.textContent.split("\n");
		const box = { group, rect, text, name, figures, index: boxes.length,
			shortName: group.querySelector("desc")?.textContent ?? name,
			x: number(rect, "x"), y: number(rect, "y"), width: number(rect, "width") };

		path.length = Math.abs(box.y - (boxes[0] ?? box).y) / ROW_HEIGHT;
		path.push(box);
		for (const holder of path)
			holder.end = box.index + 1;
		boxes.push(box);
		boxOf.set(group, box);
	}
	const root = boxes[0], right = root.x + root.width;
	const top = boxes.reduce((least, box) => Math.min(least, box.y), root.y);
	const ticks = [...svg.querySelectorAll("#frames + .axis text")].slice(0, -1)
		.map(text => ({ text, percent: Number(text.textContent) }));

	add(svg, "style").textContent = "#frames g,#reset{cursor:pointer}" +
		"#frames g:hover rect{stroke:#1f2328!important}" +
		"#frames .caller{opacity:.5}#reset{fill:#0b62d6}";
	const controls = add(svg, "g", {});
	add(controls, "rect", { x: root.x, y: top - 22, width: root.width, height: 21, fill: "#fff" });
	const details = add(controls, "text", { id: "details", x: root.x, y: top - 7 });
	const reset = add(controls, "text", { id: "reset", x: right - 310, y: top - 7 });
	const found = add(controls, "text", { id: "found", x: right - 230, y: top - 7 });
	const input = add(add(controls, "foreignObject", { x: right - 130, y: top - 20, width: 130, height: 18 }),
		"input", { id: "search", placeholder: "search (/)",
			style: "display:block;box-sizing:border-box;width:100%;height:18px;font:11px monospace" },
		"http://www.w3.org/1999/xhtml");

	function fit(text, room) {
		const cells = Math.floor(room / CELL_WIDTH);
		let used = 0, fitted = "";

		for (const character of text) {
			used += character < "\u0800" ? 1 : 2;
			if (used > cells)
				return cells < 3 ? "" : fitted + "\u2026";
			if (used < cells)
				fitted += character;
		}
		return text;
	}

	function place(box, x, width) {
		const label = fit(box.shortName, width - 5);

		box.rect.setAttribute("x", x);
		box.rect.setAttribute("width", width);
		if (!label && !box.text)
			return;
		box.text ??= add(box.group, "text", { y: box.y + 11.5 });
		box.text.setAttribute("x", x + 3);
		box.text.textContent = label;
	}

	function zoom(to) {
		const scale = root.width / to.width;

		for (const box of boxes) {
			const isCaller = box.index < to.index && box.end >= to.end;
			const isWithin = box.index >= to.index && box.index < to.end;

			box.group.style.display = isCaller || isWithin ? "" : "none";
			box.group.classList.toggle("caller", isCaller);
			if (isCaller)
				place(box, root.x, root.width);
			else if (isWithin)
				place(box, root.x + (box.x - to.x) * scale, box.width * scale);
		}
		for (const tick of ticks)
			tick.text.textContent = Number((tick.percent / scale).toPrecision(3));
		reset.textContent = to === root ? "" : "reset zoom";
	}

	// A name such as "operator[]" is often no regular expression, or one that means another thing.
	function matcher(term) {
		try {
			const pattern = new RegExp(term, /[A-Z]/.test(term) ? "" : "i");
			return name => name.includes(term) || pattern.test(name);
		} catch {
			return name => name.includes(term);
		}
	}

	function search(term) {
		const matches = matcher(term);
		let width = 0, countedTo = 0;

		for (const box of boxes) {
			const isFound = term && box !== root && matches(box.name);

			box.rect.style.fill = isFound ? COLOUR_FOUND : "";
			if (isFound && box.index >= countedTo) {
				width += box.width;
				countedTo = box.end;
			}
		}
		input.value = term;
		found.textContent = term && `found: ${(100 * width / root.width).toFixed(2)}%`;
	}

	svg.addEventListener("click", event => {
		const box = event.target === reset ? root : boxOf.get(event.target.parentNode);

		if (box)
			zoom(box);
	});
	svg.addEventListener("mouseover", event => {
		const box = boxOf.get(event.target.parentNode);

		details.textContent = box ? fit(`${box.figures}: ${box.name}`, root.width - 320) : "";
	});
	input.addEventListener("input", () => search(input.value));
	window.addEventListener("keydown", event => {
		if (event.key === "Escape") {
			search("");
			zoom(root);
			input.blur();
		} else if (event.key === "/" && event.target !== input) {
			event.preventDefault();
			input.focus();
		}
	});
	// Deep stacks make a picture taller than the window. Begin at its root, and keep the controls.
	window.addEventListener("scroll", () =>
		controls.setAttribute("transform", `translate(0 ${Math.max(scrollY - top + 22, 0)})`));
	window.addEventListener("load", () => root.y > top && scrollTo(0, number(svg, "height")));
	const asked = new URLSearchParams(location.search).get("s");
	if (asked)
		search(asked);
})();
