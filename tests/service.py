"""The service in this process and without Ray: the same graph actor, learner, replica and routes, under uvicorn."""

import asyncio
import contextlib
import hashlib
import shutil
import socket
import threading
import time

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from nextstop_serve.http.app import create_app
from nextstop_serve.online.learner_loop import LearnerLoop
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.replica import Replica
from waiting import wait_for

LUNCH_S = 1_737_977_400  # on the day after the test city's last


class Client(httpx.Client):
    def recommended(self, user_id, **parameters):
        answer = self.get("/v1/recommendations", params={"user_id": user_id, **parameters}).raise_for_status()
        return [each["poi_id"] for each in answer.json()["recommendations"]]

    def check_in(self, *rows):
        return self.try_check_in(*rows).raise_for_status()

    def try_check_in(self, *rows):
        return self.post("/v1/checkins", json={"checkins": rows})

    def remove(self, *rows):
        return self.post("/v1/checkins/remove", json={"checkins": rows}).raise_for_status().json()

    def suggested(self, user_id, **parameters):
        """The list's id and its places."""
        parameters = {"user_id": user_id, "suggest": True, "k": 5, "at": LUNCH_S, **parameters}
        answer = self.get("/v1/recommendations", params=parameters).raise_for_status().json()
        return answer["list_id"], [each["poi_id"] for each in answer["recommendations"]]

    def feedback(self, list_id, **places):
        return self.post("/v1/feedback", json={"feedback": [{"list_id": list_id, **places}]})

    def switch(self, run, **options):
        return self.put("/v1/model", json={"run": str(run), **options})

    def experiment(self):
        self.settled()
        return self.get("/v1/experiment").raise_for_status().json()

    def metrics(self):
        """Each sample's value, by its name and then its labels' values."""
        families = text_string_to_metric_families(self.get("/metrics").raise_for_status().text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    def status(self):
        return self.get("/v1/status").raise_for_status().json()

    def settled(self):
        """The status, once the learner has caught up."""
        wait_for(lambda: not self.status()["learner_lag"], 120)
        return self.status()


@contextlib.contextmanager
def service(run, state, key=None, learn=True, crash=False, **options):
    """Gives a client, with the parts as `graph`, `replica` and `learner_loop`. `crash` leaves out the last snapshot."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def call(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    async def start():
        client.graph = LiveGraph(run, state, **options)
        await client.graph.keep_house()
        client.learner_loop = LearnerLoop(client.graph, learn)
        await client.learner_loop.step()
        client.replica = await Replica.start(client.graph, state)
        app = create_app(client.replica, key and hashlib.sha256(key.encode()).hexdigest(), run=str(run))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        return server, asyncio.create_task(server.serve([listener])), asyncio.create_task(client.learner_loop.run())

    async def stop():
        server.should_exit = True
        await serving
        learning.cancel()
        client.replica.task.cancel()
        await (asyncio.to_thread(client.graph._store.close) if crash else client.graph.close())
        await loop.shutdown_default_executor()

    with contextlib.ExitStack() as stack:
        stack.callback(loop.close)
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = Client(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", headers=headers, timeout=60, trust_env=False
        )
        client.call = call
        server, serving, learning = call(start())
        stack.callback(lambda: call(stop()))
        yield stack.enter_context(client)


def replayed(run, state):
    """The service as it starts from the database alone."""
    shutil.rmtree(state / "snapshot", ignore_errors=True)
    return service(run, state)


def row(user_id="user-1", poi_id="place-1", minute=0, **columns):
    """A check-in that many minutes after 08:00 on the day after the test city's last."""
    return {"user_id": user_id, "poi_id": poi_id, "timestamp": 1_737_961_200 + 60 * minute, **columns}


def now_row(user_id="user-1", poi_id="place-1", **columns):
    """A check-in at this instant, and so later than any erasure so far."""
    return {"user_id": user_id, "poi_id": poi_id, "timestamp": round(time.time(), 6), **columns}


def rows_of(checkins):
    table = checkins.table.drop_columns(["timestamp", "utc_offset_s"])
    return table.append_column("timestamp", [checkins.times_s]).to_pylist()
