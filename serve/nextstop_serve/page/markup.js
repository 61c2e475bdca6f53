// The page may turn no string into markup. These are the few that Leaflet needs: a test of SVG, and the scale's text.

window.trustedTypes?.createPolicy("default", { createHTML: (text) => (/^(<svg\/>|[\w .]*)$/.test(text) ? text : null) });
