"""Using the desk as a person does."""


def sign_in(page, server, path, role="reviewer", name=None):
    sign_in_with(page, server, path, server.key(role, name))


def sign_in_with(page, server, path, key):
    # The page that comes first would claim from every task.
    page.route("**/review.js", lambda route: route.abort())
    page.goto(server.url + path)
    page.get_by_label("Ваш ключ").fill(key)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Выйти").wait_for()
    page.wait_for_load_state()
    page.unroute("**/review.js")
    page.goto(server.url + path)


def shown(page):
    """The text on screen, once the desk takes keys for it."""
    page.locator("#desk.ready .text").wait_for()
    return page.locator(".text").text_content()


def press(page, *keys):
    for key in keys:
        shown(page)
        page.keyboard.press(key)


def find(page, words):
    shown(page)
    page.keyboard.type(words)
    press(page, "Enter")


def highlighted(page):
    return page.locator("[aria-selected=true]").get_attribute("data-key")
