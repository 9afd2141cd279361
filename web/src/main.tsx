import "uplot/dist/uPlot.min.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/charts.css";

import { type JSX, render } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";

import { type Asked, Refreshes, ShowShortfall } from "./api/client";
import { sentence } from "./format";
import { shortName } from "./names";
import { Toggle } from "./parts/controls";
import { Filters } from "./parts/filters";
import { Incomplete, useShortfall } from "./parts/incomplete";
import { Answered, Empty } from "./parts/panel";
import { RangePicker } from "./parts/range";
import { SignOut } from "./parts/session";
import { CurrentTheme, ThemeButton, useTheme } from "./parts/theme";
import { CurrentRoute, useLocation, useRoute } from "./route";
import { isOnlyFiles, OnlyFiles, type Scope, type ScopeProps, useScope } from "./scope";
import { keepScrollPositions, scrollToStart } from "./scroll";
import { Compare } from "./views/compare";
import { Fleet } from "./views/fleet";
import { FunctionView } from "./views/function";
import { GcView } from "./views/gc";
import { InstanceView } from "./views/instance";
import { Instances } from "./views/instances";
import { Leaks } from "./views/leaks";
import { LifetimesView } from "./views/lifetimes";
import { MemoryView } from "./views/memory";
import { ServiceView } from "./views/service";
import { SizesView } from "./views/sizes";
import { Welcome } from "./views/welcome";

interface View {
  name: string;
  title: string;
  Body: (props: ScopeProps) => JSX.Element;
  /** The view whose tab stands for it, if it has none. */
  under?: string;
  /** It has selectors and ranges of its own, so the filters and the range do not apply. */
  isUnscoped?: boolean;
}

const VIEWS: View[] = [
  { name: "", title: "Fleet", Body: Fleet },
  { name: "service", title: "Overview", Body: ServiceView },
  { name: "function", title: "Function", Body: FunctionView, under: "service" },
  { name: "compare", title: "Compare", Body: Compare, isUnscoped: true },
  { name: "leaks", title: "Leaks", Body: Leaks },
  { name: "sizes", title: "Sizes", Body: SizesView },
  { name: "lifetimes", title: "Lifetimes", Body: LifetimesView },
  { name: "memory", title: "RSS", Body: MemoryView },
  { name: "gc", title: "GC", Body: GcView },
  { name: "instances", title: "Instances", Body: Instances },
  { name: "instance", title: "Instance", Body: InstanceView, under: "instances", isUnscoped: true },
];
const FLEET_TABS = ["", "compare", "leaks", "instances"];

function Tabs({ view }: { view?: View }): JSX.Element {
  const route = useRoute();
  const tabs = VIEWS.filter(({ name, under }) => (route.get("service") ? name && !under : FLEET_TABS.includes(name)));
  return (
    <nav class="tabs" aria-label="Views">
      {tabs.map(({ name, title }) => (
        <a key={name} href={route.to(name)} aria-current={name === (view?.under ?? view?.name) ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

function Content({ view, asked }: { view?: View; asked: Asked<Scope> }): JSX.Element {
  const route = useRoute();
  const [fault] = useErrorBoundary(console.error) as [Error | undefined, unknown];
  if (fault)
    return <Empty title="This view has failed">Reload the page. If it fails again, report this: {fault.message}</Empty>;
  if (!view)
    return (
      <Empty title="There is no such view">
        <a href="#/">Go to the fleet</a>
      </Empty>
    );
  const everything = route.with({ where: null, from: null, to: null });
  return (
    <Answered asked={asked}>
      {(scope) => {
        if (scope.services.length || view.isUnscoped)
          return (
            <OnlyFiles.Provider value={isOnlyFiles(scope)}>
              <view.Body scope={scope} />
            </OnlyFiles.Provider>
          );
        if (!scope.query.select && !route.get("from") && !route.get("to")) return <Welcome />;
        return (
          <Empty title="Nothing matches">
            <p>{scope.note && sentence(scope.note)}</p>
            {everything === route.with({}) ? (
              <a href="#/">Go to the fleet</a>
            ) : (
              <a href={everything}>Clear the filters and the range</a>
            )}
          </Empty>
        );
      }}
    </Answered>
  );
}

function Page({ refresh, shortfall }: { refresh: () => void; shortfall?: string }): JSX.Element {
  const route = useRoute();
  const [theme, toggleTheme] = useTheme();
  const view = VIEWS.find(({ name }) => name === route.view);
  const asked = useScope(route, view?.isUnscoped);
  const service = route.get("service");
  const subject = [route.view, service, route.get("name"), route.get("id")].join("\n");
  const title = [shortName(route.get("name")) || view?.title, service, "heapfleet"].filter(Boolean).join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    scrollToStart();
    /* The link that led here has gone with the last view, and the focus with it. */
    if (route.view && document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [subject, route.view]);
  const isPaused = Boolean(route.get("paused"));
  return (
    <CurrentTheme.Provider value={theme}>
      <header>
        <div class="bar">
          <h1>
            <a href={route.to("", { service: null, where: null })}>heapfleet</a>
            {service && <span class="crumb">{service}</span>}
          </h1>
          <div class="controls">
            {!view?.isUnscoped && <RangePicker scope={asked.answer} />}
            {!view?.isUnscoped && !route.get("to") && (
              <Toggle label="Live" isOn={!isPaused} onClick={() => route.replace({ paused: isPaused ? null : "on" })} />
            )}
            <button class="plain" onClick={refresh}>
              Refresh
            </button>
            <ThemeButton theme={theme} toggle={toggleTheme} />
            <SignOut />
          </div>
        </div>
        <div class="bar">
          <Tabs view={view} />
          {!view?.isUnscoped && <Filters />}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Incomplete text={shortfall} />
        <Content key={subject} view={view} asked={asked} />
      </main>
    </CurrentTheme.Provider>
  );
}

function App(): JSX.Element {
  const route = useLocation();
  const [refreshes, setRefreshes] = useState(0);
  const [shortfall, showShortfall] = useShortfall();
  return (
    <CurrentRoute.Provider value={route}>
      <Refreshes.Provider value={refreshes}>
        <ShowShortfall.Provider value={showShortfall}>
          <Page key={route.get("service")} refresh={() => setRefreshes(refreshes + 1)} shortfall={shortfall} />
        </ShowShortfall.Provider>
      </Refreshes.Provider>
    </CurrentRoute.Provider>
  );
}

keepScrollPositions();
document.body.replaceChildren();
document.body.className = "dashboard";
render(<App />, document.body);
