package main

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

// plot draws p99 lateness against load, both on logarithmic scales.
func plot(curves map[contender][]point) []byte {
	const left, right, top, bottom = 70.0, 690.0, 40.0, 320.0
	x := func(rate float64) float64 { return left + (right-left)*(math.Log10(rate)-1)/3.5 }
	y := func(d time.Duration) float64 { return bottom - (bottom-top)*math.Log10(max(d.Seconds()*1000, 1))/3 }
	var svg bytes.Buffer
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 370" font-family="sans-serif" font-size="13" fill="#333">`)
	add(`<rect width="720" height="370" fill="#fff"/><text x="%g" y="22" font-weight="bold">p99 lateness against load</text>`, left)
	add(`<text x="380" y="360" text-anchor="middle">HTTP jobs due at each whole second</text>`)
	for rate := 10.0; rate <= 10_000; rate *= 10 {
		add(`<path d="M%.0f %gV%g" stroke="#ddd"/><text x="%.0f" y="338" text-anchor="middle">%g</text>`, x(rate), top, bottom, x(rate), rate)
	}
	for d := time.Millisecond; d <= time.Second; d *= 10 {
		add(`<path d="M%g %.0fH%g" stroke="#ddd"/><text x="62" y="%.0f" text-anchor="end">%s</text>`, left, y(d), right, y(d)+4, d)
	}
	for i, who := range []contender{reprise, dkron} {
		colour, line := []string{"#2456c4", "#b4530a"}[i], ""
		for n, p := range curves[who] {
			line += fmt.Sprintf("%.0f,%.0f ", x(float64(p.rate)), y(p.p99))
			add(`<circle cx="%.0f" cy="%.0f" r="3.5" fill="%s"/>`, x(float64(p.rate)), y(p.p99), colour)
			if n == len(curves[who])-1 {
				add(`<text x="%.0f" y="%.0f" fill="%s" font-weight="bold">%s</text>`, x(float64(p.rate))+6, y(p.p99)+18, colour, who)
			}
		}
		add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, line, colour)
	}
	add(`</svg>`)
	return svg.Bytes()
}
