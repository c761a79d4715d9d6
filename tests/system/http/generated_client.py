"""Uses the client that openapi-python-client has generated from /openapi.json. Arguments: URL TOKEN."""

import sys

from lockstep_client import AuthenticatedClient, models
from lockstep_client.api.changes import list_changes
from lockstep_client.api.holds import get_hold
from lockstep_client.api.orders import confirm_order, get_order, get_order_history, list_orders, place_order
from lockstep_client.api.records import get_record, put_record
from lockstep_client.api.status import get_status
from lockstep_client.api.stock import add_units

url, token = sys.argv[1:]
client = AuthenticatedClient(base_url=url, token=token, httpx_args={"trust_env": False})

assert put_record.sync("tickets", "a/b", client=client, body={"price": 10}).version == 1
assert get_record.sync("tickets", "a/b", client=client).value == {"price": 10}
assert get_record.sync_detailed("tickets", "a/b", client=client, if_none_match='"1"').status_code == 304
assert add_units.sync("store", "burger", client=client, body=models.NewUnits(units=["p1"])).free == 1

quote = models.NewQuote(collection="tickets", key="a/b", version=1)
line = models.NewLine(participant="store", pool="burger", quote=quote)
wanted = models.NewOrder(lines=[line], confirm=models.Confirm.MANUAL, ttl="15m", metadata={"customer": 17})
order = place_order.sync("o1", client=client, body=wanted, wait=60)
assert order.state is models.Phase.HELD
assert (order.lines[0].units, order.lines[0].quote.value) == (["p1"], {"price": 10})
assert get_hold.sync("store", "o1", client=client).state is models.HoldState.HELD
assert confirm_order.sync("o1", client=client, wait=60).state is models.Phase.COMMITTED

sold_out = place_order.sync("o2", client=client, body=wanted, wait=60)
assert (sold_out.state, sold_out.reason.code) == (models.Phase.ABORTED, "sold-out")
assert [order.id for order in list_orders.sync(client=client, state=models.Phase.COMMITTED).items] == ["o1"]
assert get_order_history.sync("o1", client=client).items[-1].state is models.Phase.COMMITTED
assert {change.kind for change in list_changes.sync("orders", client=client).items} == {"record", "order"}
assert len(get_status.sync(client=client).services) == 4
assert get_order.sync("o3", client=client).code == "not-found"
