#include "study/report/sections.hpp"

namespace infem::report {

// The colours of lines are those of Okabe and Ito, which readers with any kind of colour vision can tell apart.
Html style_sheet() {
  return Html::trusted(R"css(
:root{color-scheme:only light;--ink:#1b2129;--soft:#59636f;--rule:#dde1e6;--wash:#f5f6f8}
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{margin:0 auto;max-width:1120px;padding:28px 16px 56px;background:#fff;color:var(--ink);overflow-wrap:anywhere;
font:15px/1.5 system-ui,-apple-system,"Segoe UI",Roboto,"Source Sans Pro",Ubuntu,"Helvetica Neue",Arial,sans-serif}
h1{margin:0;font-size:28px;line-height:1.2;font-weight:650}
h2{margin:40px 0 12px;padding-bottom:4px;border-bottom:1px solid var(--rule);font-size:21px;font-weight:650}
h3{margin:24px 0 4px;font-size:17px;font-weight:650}
p{margin:8px 0}b{font-weight:600}
.brand{margin:0 0 2px;color:var(--soft);font-size:13px;letter-spacing:.04em}
.remark{max-width:52em;margin:6px 0;color:var(--soft);font-size:14px}
nav{display:flex;flex-wrap:wrap;gap:4px 20px;margin-top:18px}a{color:#0062a0;text-decoration:none}
a:hover{text-decoration:underline}
.good{--tone:#17713f;--tint:#f0f8f2}.doubt{--tone:#8f5700;--tint:#fff8e8}.bad{--tone:#b3261e;--tint:#fdf1f0}
.open{--tone:#59636f;--tint:#f5f6f8}
#verdict{margin-top:18px;padding:14px 18px;border-left:5px solid var(--tone);border-radius:4px;background:var(--tint)}
#verdict h2{margin:0 0 6px;padding:0;border:0;color:var(--tone);font-size:18px}
#verdict ul{margin:0;padding:0;list-style:none}
#verdict li{display:grid;grid-template-columns:6.6em 1fr;gap:0 8px;margin-top:5px;white-space:pre-line}
#verdict li>b{color:var(--tone)}
dl{display:grid;grid-template-columns:fit-content(38%) 1fr;gap:3px 22px;margin:12px 0}
dt{color:var(--soft);overflow-wrap:break-word}dd{margin:0}
pre{margin:10px 0;padding:12px 16px;border-radius:4px;background:var(--wash);white-space:pre-wrap;
font:13px/1.5 ui-monospace,Menlo,Consolas,"Source Code Pro",monospace}
.table{margin:12px 0;overflow-x:auto}table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:4px 0 4px 22px;border-bottom:1px solid var(--rule);text-align:right;overflow-wrap:normal}
td{white-space:nowrap}th{color:var(--soft);font-weight:500;vertical-align:bottom}
th:first-child,td:first-child{padding-left:0}.text{text-align:left}
td.text{max-width:24em;white-space:normal;overflow-wrap:break-word}
td b.bad{color:var(--tone)}
.meter{display:inline-block;width:70px;height:8px;background:var(--rule)}
.meter span{display:block;height:100%;background:#0072b2}
.figures{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(300px,100%),1fr));gap:0 24px;margin:12px 0}
figure{display:grid;grid-template-rows:subgrid;grid-row:span 2;max-width:460px;margin:0 0 12px;break-inside:avoid}
.figures>dl{grid-row:span 2;align-content:start;margin-top:28px;font-size:14px}
@media(min-width:980px){.figures>dl:nth-child(2){grid-column:span 2}}
figcaption{align-self:end;color:var(--soft);font-size:14px}
figcaption b{color:var(--ink)}
svg{display:block;width:100%;height:auto}
text{fill:var(--soft);font-size:11.5px;text-anchor:middle}text.end{text-anchor:end}
.frame{fill:none;stroke:#9aa3ad;stroke-width:.8}.grid{fill:none;stroke:#eceef1}
path.line,path.dots{fill:none;stroke:currentColor;stroke-width:1.7;stroke-linecap:round;stroke-linejoin:round}
path.dots{stroke-width:5.5}path.small{stroke-width:3.4}path.thin{stroke-width:.8}path.dashed{stroke-dasharray:4 4}
path.area{fill:currentColor}.area{opacity:.3}.faint{opacity:.6}
path.shade0{opacity:.4}path.shade1{opacity:.55}path.shade2{opacity:.75}
.c0{color:#0072b2}.c1{color:#d55e00}.c2{color:#009e73}.c3{color:#cc79a7}.c4{color:#e69f00}.c5{color:#56b4e9}
.ink{color:var(--ink)}.grey{color:#8a939e}
path.near,path.probe{fill:#fff;stroke:#111;stroke-width:.6}path.probe{fill:#ff5a4d}
path.far{fill:#fff;stroke:#111;stroke-width:.3;opacity:.6}
path.casing{stroke:#111;stroke-width:1.6;opacity:.35}path.path{stroke:#fff;stroke-width:.7;opacity:.8}
.rimmed{stroke:#59636f;stroke-width:.5}
body:has(#marks:not(:checked)) .sensor{display:none}
.legend{display:flex;flex-wrap:wrap;gap:0 16px;margin:2px 0 0;color:var(--soft);font-size:13px}
figure .legend{justify-content:center}
.legend i{display:inline-block;width:16px;margin-right:6px;vertical-align:middle}
i.line{border-top:2px solid}i.thin{border-top-width:1px}i.dashed{border-top-style:dashed}
i.area{height:10px;background:currentColor}
.legend :is(.dots,.near,.far,.probe){width:7px;height:7px;border-radius:50%;background:currentColor}
.legend :is(.near,.far,.probe){border:1px solid #111;background:#fff}.legend .far{width:5px;height:5px;opacity:.55}
.legend .probe{border-radius:0;background:#ff5a4d;transform:rotate(45deg)}
@media(max-width:520px){h1{font-size:22px}#verdict{padding:12px}#verdict li{display:block}
#verdict li>b{margin-right:.5em}th,td{padding-left:12px}}
@media print{body{max-width:none;padding:0;font-size:10pt}nav,label{display:none}
h2,h3{break-inside:avoid}
section:not(#verdict) :is(h2,h3)::after{content:"";display:block;height:220px;margin-bottom:-220px}
h2{margin-top:20px}tr,li{break-inside:avoid}.table{overflow:visible}table,pre,figcaption,.legend{font-size:8pt}
th,td{padding-left:10px}.figures{display:block}
figure{display:inline-block;width:33%;padding:0 6px 10px 0;vertical-align:top}.figures{font-size:0}
.figures>dl{margin:0;font-size:10pt}}
)css");
}

}  // namespace infem::report
